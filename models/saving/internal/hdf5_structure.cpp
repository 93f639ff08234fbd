#include <cornu/models/saving/internal/hdf5_structure.h>

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/models/saving/internal/file_limits.h>
#include <cornu/models/saving/internal/hdf5_records.h>

namespace cornu::internal::hdf5 {
namespace {

enum class MessageKind : std::uint8_t {
  nothing = 0x00,
  dataspace = 0x01,
  link_info = 0x02,
  datatype = 0x03,
  old_fill_value = 0x04,
  fill_value = 0x05,
  link = 0x06,
  external_files = 0x07,
  layout = 0x08,
  group_info = 0x0A,
  filters = 0x0B,
  attribute = 0x0C,
  comment = 0x0D,
  old_time = 0x0E,
  continuation = 0x10,
  symbol_table = 0x11,
  time = 0x12,
  attribute_info = 0x15,
  reference_count = 0x16,
};

constexpr std::string_view kHeader = "an object's header", kTree = "an index", kGroup = "a group";
constexpr std::string_view kHeap = "the heap of strings", kDataSet = "a data set";
constexpr std::uint64_t kChecksumSize = 4, kEntrySize = 40, kDeepestTree = 32;

/// What the messages in one header say.
struct Object {
  bool is_new = false;
  bool has_creation_order = false;
  /// The stretches of messages that are yet to be read.
  std::vector<std::string_view> blocks;

  bool is_group = false;
  std::optional<Datatype> type;
  std::optional<Dataspace> space;
  std::optional<Storage> storage;
  std::optional<std::uint64_t> filters;
  std::vector<std::uint64_t> fill_sizes;
};

template <class T>
void set_once(std::optional<T>& slot, T value) {
  require(!slot, kHeader);
  slot = std::move(value);
}

/// A B-tree of a group's members, or of a data set's chunks.
struct Tree {
  /// A group's heap of names, up to its last zero.
  std::string_view names;
  const Object* data_set = nullptr;
};

class Walk {
 public:
  // Sound records do not overlap, and each name and string is counted once more where it is used.
  explicit Walk(std::string_view image) : image_(image), unclaimed_(2 * image.size()) {}

  void run() {
    const std::uint64_t root = read_superblock();
    pending_.emplace_back(root, 0);
    for (std::uint64_t count = 0; !pending_.empty();) {
      const std::uint64_t address = pending_.back().first;
      depth_ = pending_.back().second;
      pending_.pop_back();
      require_within(&LoadLimits::members, ++count, "its HDF5 data has too many members");
      require_within(&LoadLimits::nesting, depth_,
                     "its HDF5 groups have too many levels of nesting");
      const auto [known, is_first] = groups_.emplace(address, false);
      if (is_first) {
        known->second = read_object(address);
      } else if (known->second) {
        fail<FileError>("a group of its HDF5 data lies in two places, or in itself.");
      }
    }
    require(groups_.at(root), kGroup);
  }

 private:
  Record from(std::uint64_t address, std::string_view kind) const {
    require(address <= image_.size(), kind);
    return {image_.substr(address), kind};
  }
  /// Cycles and overlaps soon use up what there is to claim.
  std::string_view claim(std::string_view bytes) {
    require(bytes.size() <= unclaimed_, "records that overlap");
    unclaimed_ -= bytes.size();
    return bytes;
  }

  /// Returns the address of the root group.
  std::uint64_t read_superblock() {
    Record block = from(0, "its superblock");
    block.require(block.take(8) == "\x89HDF\r\n\x1a\n");
    const std::uint64_t version = block.number(1, 0, 3);
    if (version < 2) block.take(4);
    block.require(block.take(2) == "\x08\x08");  // The sizes of addresses and lengths.
    block.take(1);
    if (version < 2) {
      most_entries_ = 2 * block.number(2, 1, UINT16_MAX);
      most_group_children_ = 2 * block.number(2, 1, UINT16_MAX);
      block.take(4);
      if (version == 1) most_chunk_children_ = 2 * block.number(4, 1, UINT16_MAX);
    }
    block.number(8, 0, 0);  // The base address.
    const std::uint64_t extension = block.number(8);
    image_ = image_.substr(0, block.number(8, 0, image_.size()));
    if (version >= 2) return block.number(8);
    // A driver's record would name other files.
    block.require(extension == kNoAddress && block.number(8) == kNoAddress);
    block.take(8);
    const std::uint64_t root = block.number(8);
    block.number(4, 0, 1);
    return root;
  }

  /// Returns whether it is a group.
  bool read_object(std::uint64_t address) {
    Object object;
    Record header = from(address, kHeader);
    const std::string_view start = header.take(4);
    object.is_new = start == "OHDR";
    std::uint64_t size = 0;
    if (object.is_new) {
      header.number(1, 2, 2);
      const std::uint64_t flags = header.number(1, 0, 0x3F);
      object.has_creation_order = (flags & 0x04) != 0;
      header.take(((flags & 0x20) != 0 ? 16 : 0) + ((flags & 0x10) != 0 ? 4 : 0));
      size = header.number(std::size_t{1} << (flags & 3));
    } else {
      header.require(start[0] == 1 && (start[2] != 0 || start[3] != 0));
      header.take(4);
      size = header.number(4);
      header.take(4);
    }
    object.blocks.push_back(header.take(size));
    while (!object.blocks.empty()) {
      const std::string_view block = claim(object.blocks.back());
      object.blocks.pop_back();
      read_messages({block, kHeader}, object);
    }
    if (object.storage || object.space) check_data_set(object);
    return object.is_group;
  }

  void read_messages(Record block, Object& object) {
    const std::size_t prefix = !object.is_new ? 8 : object.has_creation_order ? 6 : 4;
    while (block.left() >= (object.is_new ? prefix : 1)) {
      Record start(block.take(prefix), kHeader);
      const auto kind = static_cast<MessageKind>(start.number(object.is_new ? 1 : 2, 0, UINT8_MAX));
      const std::uint64_t size = start.number(2);
      // Any flag but "constant" and "not to be shared" sends the library elsewhere.
      start.require((start.number(1) & ~0x05U) == 0 && (object.is_new || size % 8 == 0));
      read_message(kind, block.take(size), object);
    }
  }

  void read_message(MessageKind kind, std::string_view bytes, Object& object) {
    Record message(bytes, kHeader);
    switch (kind) {
      case MessageKind::nothing:
      case MessageKind::comment:
      case MessageKind::old_time:
      case MessageKind::time:
        return;
      case MessageKind::dataspace:
        return set_once(object.space, read_dataspace(bytes));
      case MessageKind::datatype:
        return set_once(object.type, read_datatype(bytes));
      case MessageKind::layout:
        return set_once(object.storage, read_storage(bytes));
      case MessageKind::filters:
        return set_once(object.filters, read_filters(bytes));
      case MessageKind::old_fill_value:
      case MessageKind::fill_value:
        return object.fill_sizes.push_back(
            read_fill_size(bytes, kind == MessageKind::old_fill_value));
      case MessageKind::external_files:
        fail<FileError>("the HDF5 data has a data set that uses external storage.");
      case MessageKind::attribute:
        return check_attribute(read_attribute(bytes));
      case MessageKind::continuation:
        return read_continuation(message, object);
      case MessageKind::link:
        return read_link(message);
      case MessageKind::link_info:
        object.is_group = true;
        return read_index_info(message, 8);
      case MessageKind::attribute_info:
        return read_index_info(message, 2);
      case MessageKind::group_info:
      case MessageKind::reference_count:
        message.number(1, 0, 0);
        if (kind == MessageKind::reference_count) return message.require(message.left() >= 4);
        for (std::uint64_t flags = message.number(1, 0, 3); flags != 0; flags &= flags - 1)
          message.take(4);
        return;
      case MessageKind::symbol_table:
        object.is_group = true;
        return read_symbol_table(message);
    }
    message.require(false);
  }

  void read_continuation(Record& message, Object& object) const {
    Record block = from(message.number(8), kHeader);
    std::uint64_t size = message.number(8, 8, UINT64_MAX);
    if (object.is_new) {
      block.require(block.take(4) == "OCHK");
      size -= 4 + kChecksumSize;
    }
    object.blocks.push_back(block.take(size));
    block.require(size > 0);
  }

  /// Where an object keeps its links or attributes if they are many.
  void read_index_info(Record& message, std::size_t counter_size) const {
    message.number(1, 0, 0);
    const std::uint64_t flags = message.number(1, 0, 3);
    if ((flags & 1) != 0) message.take(counter_size);
    const std::uint64_t heap = message.number(8), index = message.number(8);
    if ((flags & 2) != 0) message.take(8);
    if (heap == kNoAddress && index == kNoAddress) return;
    message.require(from(heap, kTree).take(4) == "FRHP" && from(index, kTree).take(4) == "BTHD");
  }

  void read_link(Record& message) {
    message.number(1, 1, 1);
    const std::uint64_t flags = message.number(1, 0, 0x1F);
    if ((flags & 0x08) != 0 && message.number(1) != 0) refuse_link();
    message.take(((flags & 0x04) != 0 ? 8 : 0) + ((flags & 0x10) != 0 ? 1 : 0));
    check_name(message.take(message.number(std::size_t{1} << (flags & 3))));
    pending_.emplace_back(message.number(8), depth_ + 1);
  }

  [[noreturn]] static void refuse_link() {
    fail<FileError>("the HDF5 data has a soft or external link, which could lead anywhere.");
  }

  static void check_name(std::string_view name) {
    require(!name.empty() && name.find_first_of("/\0", 0, 2) == name.npos, kGroup);
    require_within(&LoadLimits::name_bytes, name.size(), "its HDF5 data has too long a name");
  }

  void read_symbol_table(Record& message) {
    const std::uint64_t tree = message.number(8);
    Record heap = from(message.number(8), kGroup);
    heap.require(heap.take(4) == "HEAP" && heap.number(4) == 0);
    const std::uint64_t size = heap.number(8);
    std::uint64_t gap = heap.number(8);
    const std::string_view names = claim(from(heap.number(8), kGroup).take(size));
    // The list of its gaps ends in a 1.
    for (std::uint64_t unused = size; gap != 1;) {
      heap.require(gap < size);
      Record link(names.substr(gap), kGroup);
      const std::uint64_t next = link.number(8);
      unused -= link.number(8, 16, std::min(unused, size - gap));
      gap = next;
    }
    read_tree(tree, {names.substr(0, names.rfind('\0') + 1)}, std::nullopt);
  }

  void read_tree(std::uint64_t address, const Tree& tree, std::optional<std::uint64_t> level) {
    const bool of_chunks = tree.data_set != nullptr;
    Record node = from(address, kTree);
    node.require(node.take(4) == "TREE" && node.number(1) == (of_chunks ? 1U : 0U));
    level = node.number(1, level.value_or(0), level.value_or(kDeepestTree));
    const std::uint64_t most = of_chunks ? most_chunk_children_ : most_group_children_;
    const std::uint64_t children = node.number(2, *level > 0 ? 1 : 0, most);
    node.take(16);
    const std::uint64_t key_size = of_chunks ? 8 + 8 * tree.data_set->storage->chunk.size() : 8;
    Record rest(claim(node.take(children * (key_size + 8) + key_size)), kTree);
    for (std::uint64_t child = 0; child <= children; ++child) {
      Record key(rest.take(key_size), kTree);
      if (!of_chunks) key.require(key.number(8) < tree.names.size());
      if (child == children) break;
      const std::uint64_t target = rest.number(8);
      if (*level > 0) {
        read_tree(target, tree, *level - 1);
      } else if (of_chunks) {
        check_chunk(key, target, *tree.data_set);
      } else {
        read_entries(target, tree.names);
      }
    }
  }

  void read_entries(std::uint64_t address, std::string_view names) {
    Record node = from(address, kGroup);
    node.require(node.take(4) == "SNOD" && node.number(2) == 1);
    Record entries(claim(node.take(kEntrySize * node.number(2, 0, most_entries_))), kGroup);
    while (entries.left() > 0) {
      const std::string_view name = names.substr(entries.number(8, 0, names.size() - 1));
      check_name(claim(name.substr(0, name.find('\0'))));
      pending_.emplace_back(entries.number(8), depth_ + 1);
      if (entries.number(4, 0, 2) == 2) refuse_link();
      entries.take(20);
    }
  }

  void check_data_set(const Object& object) {
    if (!object.type || !object.space || !object.storage || object.is_group) {
      return require(false, kDataSet);
    }
    const Storage& storage = *object.storage;
    const std::uint64_t element = object.type->size;
    for (const std::uint64_t size : object.fill_sizes)
      require(size == 0 || size == element, kDataSet);
    if (storage.chunk.empty()) {
      const std::uint64_t bytes = from(0, kDataSet).product(object.space->count, element);
      require(storage.size == bytes && !object.filters, kDataSet);
      if (storage.address != kNoAddress) from(storage.address, kDataSet).take(bytes);
      return;
    }
    require(storage.chunk.size() == object.space->rank + 1 && storage.chunk.back() == element,
            kDataSet);
    if (storage.address != kNoAddress) read_tree(storage.address, {{}, &object}, std::nullopt);
  }

  void check_chunk(Record& key, std::uint64_t address, const Object& data_set) const {
    const std::uint64_t size = key.number(4, 1, UINT32_MAX);
    key.require(data_set.filters || size == data_set.storage->size);
    from(address, kDataSet).take(size);
  }

  void check_attribute(const Attribute& attribute) {
    if (attribute.type.item_size == 0) return;
    for (Record values(attribute.values, kHeap); values.left() > 0;) {
      const std::uint64_t size = values.product(values.number(4), attribute.type.item_size);
      const std::uint64_t address = values.number(8), index = values.number(4);
      if (address == 0) continue;
      if (!heaps_.contains(address)) heaps_.emplace(address, read_heap(address));
      const Heap& heap = heaps_.at(address);
      const auto found = heap.find(index);
      values.require(found != heap.end() && claim(found->second).size() == size);
    }
  }

  using Heap = std::unordered_map<std::uint64_t, std::string_view>;

  Heap read_heap(std::uint64_t address) {
    constexpr std::uint64_t kPrefix = 16, kLeastSize = 4096;
    Record header = from(address, kHeap);
    header.require(header.take(4) == "GCOL" && header.number(4) == 1);
    Record items(claim(header.take(header.number(8, kLeastSize, UINT64_MAX) - kPrefix)), kHeap);
    Heap heap;
    while (items.left() >= kPrefix) {
      const std::uint64_t index = items.number(2);
      items.take(6);
      const std::uint64_t size = items.number(8);
      if (index == 0) {
        items.require(size == items.left() + kPrefix);  // The free space, which comes last.
        break;
      }
      items.require(heap.emplace(index, items.take_padded(size)).second);
    }
    return heap;
  }

  std::string_view image_;
  std::uint64_t unclaimed_;
  // The format's defaults, which an old superblock overrides.
  std::uint64_t most_entries_ = 8, most_group_children_ = 32, most_chunk_children_ = 64;
  /// Addresses of objects, each with its depth.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> pending_;
  std::uint64_t depth_ = 0;
  /// By address, whether each object that has been read is a group.
  std::map<std::uint64_t, bool> groups_;
  std::map<std::uint64_t, Heap> heaps_;
};

}  // namespace

void check_structure(std::string_view image) { Walk(image).run(); }

}  // namespace cornu::internal::hdf5
