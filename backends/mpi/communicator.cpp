// The MPI plug-in. Only a program that asks for a distribution loads it, and so MPI.

#include <cornu/framework/internal/distributed/communicator.h>

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

namespace cornu::internal {
namespace {

/// MPI counts in `int`, so more than this goes in pieces.
constexpr std::size_t kPiece = std::size_t{1} << 28;

/// After a failure the ranks cannot reach each other to stop in good order.
void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  if (MPI_Error_string(status, reason.data(), &length) != MPI_SUCCESS) length = 0;
  std::fprintf(stderr, "cornu: %s failed, so the job ends: %.*s\n", call, length, reason.data());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

template <class Send>
void in_pieces(void* data, std::size_t count, std::size_t item_size, const Send& send) {
  for (std::size_t first = 0; first < count; first += kPiece) {
    send(static_cast<char*>(data) + first * item_size,
         static_cast<int>(std::min(kPiece, count - first)));
  }
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int started = 0, provided = 0;
    check(MPI_Initialized(&started), "MPI_Initialized");
    owns_mpi_ = started == 0;
    if (owns_mpi_) {
      check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
    }
    // A copy, so that its messages never meet the program's own.
    check(MPI_Comm_dup(MPI_COMM_WORLD, &world_), "MPI_Comm_dup");
    check(MPI_Comm_set_errhandler(world_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    check(MPI_Comm_rank(world_, &rank_), "MPI_Comm_rank");
    check(MPI_Comm_size(world_, &size_), "MPI_Comm_size");
    MPI_Comm neighbours = MPI_COMM_NULL;
    check(MPI_Comm_split_type(world_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours),
          "MPI_Comm_split_type");
    check(MPI_Allreduce(&rank_, &machine_, 1, MPI_INT, MPI_MIN, neighbours), "MPI_Allreduce");
    check(MPI_Comm_free(&neighbours), "MPI_Comm_free");
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int machine() const override { return machine_; }

  void all_gather(const void* own, std::size_t bytes, void* all) override {
    const int count = static_cast<int>(bytes);
    check(MPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, world_), "MPI_Allgather");
  }
  void broadcast(void* data, std::size_t bytes, int root) override {
    in_pieces(data, bytes, 1, [&](void* piece, int count) {
      check(MPI_Bcast(piece, count, MPI_BYTE, root, world_), "MPI_Bcast");
    });
  }
  void sum(void* values, std::size_t count, Real type) override {
    in_pieces(values, count, size_of(type), [&](void* piece, int items) {
      check(MPI_Allreduce(MPI_IN_PLACE, piece, items, mpi_type(type), MPI_SUM, world_),
            "MPI_Allreduce");
    });
  }
  void start_sum(void* values, std::size_t count, Real type) override {
    in_pieces(values, count, size_of(type), [&](void* piece, int items) {
      // In place, Open MPI sends the whole of it up and down a tree, however many ranks there are.
      if (inputs_.size() == started_.size()) inputs_.emplace_back();
      std::vector<char>& input = inputs_[started_.size()];
      input.assign(static_cast<char*>(piece), static_cast<char*>(piece) + items * size_of(type));
      check(MPI_Iallreduce(input.data(), piece, items, mpi_type(type), MPI_SUM, world_,
                           &started_.emplace_back()),
            "MPI_Iallreduce");
    });
  }
  void advance_sums() override {
    if (started_.empty()) return;
    int done = 0;
    check(MPI_Testall(pending(), started_.data(), &done, MPI_STATUSES_IGNORE), "MPI_Testall");
    if (done != 0) started_.clear();
  }
  void finish_sums() override {
    if (started_.empty()) return;
    check(MPI_Waitall(pending(), started_.data(), MPI_STATUSES_IGNORE), "MPI_Waitall");
    started_.clear();
  }

  bool is_open() const override {
    int ended = 0;
    check(MPI_Finalized(&ended), "MPI_Finalized");
    return ended == 0;
  }
  void close() override {
    check(MPI_Comm_free(&world_), "MPI_Comm_free");
    if (owns_mpi_) check(MPI_Finalize(), "MPI_Finalize");
  }

 private:
  static std::size_t size_of(Real type) {
    return type == Real::float64 ? sizeof(double) : sizeof(float);
  }
  static MPI_Datatype mpi_type(Real type) { return type == Real::float64 ? MPI_DOUBLE : MPI_FLOAT; }
  int pending() const { return static_cast<int>(started_.size()); }

  bool owns_mpi_ = false;
  MPI_Comm world_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1, machine_ = 0;
  std::vector<MPI_Request> started_;
  /// What each of those reads. The memory is kept for the next step.
  std::vector<std::vector<char>> inputs_;
};

}  // namespace
}  // namespace cornu::internal

extern "C" __attribute__((visibility("default"))) cornu::internal::Communicator*
cornu_communicator_1() {
  static auto* const communicator = new cornu::internal::MpiCommunicator;
  return communicator;
}
