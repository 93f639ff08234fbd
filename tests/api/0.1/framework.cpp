// Uses all of framework/ as version 0.1 published it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/framework/config.h>
#include <cornu/framework/custom_gradient.h>
#include <cornu/framework/device.h>
#include <cornu/framework/dtype.h>
#include <cornu/framework/error.h>
#include <cornu/framework/fields.h>
#include <cornu/framework/gradients.h>
#include <cornu/framework/index.h>
#include <cornu/framework/integer_list.h>
#include <cornu/framework/logging.h>
#include <cornu/framework/object.h>
#include <cornu/framework/path.h>
#include <cornu/framework/profiler.h>
#include <cornu/framework/random.h>
#include <cornu/framework/shape.h>
#include <cornu/framework/strings.h>
#include <cornu/framework/tensor.h>
#include <cornu/framework/tensors.h>
#include <cornu/framework/version.h>

using namespace cornu;

#if !CORNU_VERSION_AT_LEAST(0, 1, 0)
#error "These headers are older than this program."
#endif

void use_framework_ops();

namespace {

/// Compiles only if every value is a T.
template <class T, class... Values>
void are(const Values&... /*values*/) {
  static_assert((std::is_same_v<T, Values> && ...));
}

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

void use_version() {
  are<int>(CORNU_VERSION_MAJOR, CORNU_VERSION_MINOR, CORNU_VERSION_PATCH);
  are<std::string>(library_version());
}

template <class Kind, class Base>
void use_error() {
  try {
    throw Kind("wrong");
  } catch (Base& error) {
    error.add_context("here");
    const std::exception& standard = error;
    require(std::string_view(standard.what()) == "here: wrong", "add_context");
  }
}

void use_errors() {
  use_error<Error, Error>();
  use_error<ValueError, Error>();
  use_error<ShapeError, ValueError>();
  use_error<DTypeError, ValueError>();
  use_error<IndexError, ValueError>();
  use_error<StateError, Error>();
  use_error<UnsupportedError, Error>();
  use_error<FileError, Error>();
  use_error<DeviceError, Error>();
  use_error<OutOfMemoryError, DeviceError>();
}

void use_dtypes(std::ostream& out) {
  for (const DType dtype :
       {DType::float32, DType::float64, DType::float16, DType::bfloat16, DType::int32, DType::int64,
        DType::uint8, DType::bool_, DType::string}) {
    are<std::size_t>(size_of(dtype));
    are<bool>(is_floating(dtype), is_integer(dtype));
    require(parse_dtype(to_string(dtype)) == result_type(dtype, dtype), "parse_dtype");
    out << dtype;
  }
  static_assert(Number<bool> && Element<float> && dtype_of<double>() == DType::float64);
  constexpr Scalar kHalf = 0.5, kTwo = 2, kYes = true;
  are<DType>(kYes.default_dtype());
  are<double>(kHalf.as_double());
  are<std::int64_t>(kTwo.as_integer());
}

void use_shapes(std::ostream& out) {
  const std::vector<std::size_t> sizes = {2, 3};
  const Integer count = sizes.size();
  const std::int64_t plain = count;
  const Shape none, listed = {plain, sizes.size(), kAnySize}, ranged = sizes;
  Shape shape = ranged;
  shape.push_back(4);
  shape[0] = 1;
  are<int>(Shape::kMaxRank, none.rank(), shape.position(-1));
  are<std::int64_t>(kAnySize, shape.count(), listed[-1], shape.front(), shape.back(),
                    *shape.begin());
  require(shape.end() - shape.begin() == 3 && shape != listed && shape == Shape{1, 3, 4}, "Shape");
  are<Shape>(shape.with(0, 2), shape.without(0), shape.inserted(0, 5), shape.sub(0, 2),
             row_major(shape), column_major(shape));
  are<std::string>(to_string(shape));
  out << shape;

  const OptionalShape absent, null = std::nullopt, given = shape, written = {2, 3},
                              wrapped = std::optional(shape);
  require(!absent && !null.has_value() && *given == wrapped.value_or(*written), "OptionalShape");

  const Axes every, one = -1, two = {0, 1}, some = std::vector<int>{0};
  are<bool>(every.all());
  are<Shape>(one.resolve(shape), two.resolve(shape), some.resolve(shape));

  const IntegerList empty, single = 2, pair = {1, 2}, many = sizes;
  const std::vector<std::int64_t>& values = pair;
  require(empty.empty() && single.is_single() && values.size() == many.size(), "IntegerList");
  are<Config>(pair.to_config());
  are<IntegerList>(IntegerList::from_config(3));
}

void use_devices() {
  const Device cpu, named = "cuda:1", from_string = std::string("cpu"),
                    from_view = std::string_view("cuda");
  require(cpu == from_string && named != from_view, "Device");
  require(cpu.kind() == DeviceKind::cpu && named.kind() == DeviceKind::cuda, "DeviceKind");
  are<int>(named.index(), num_threads());
  are<std::string>(to_string(named));
  std::vector<DeviceInfo> devices = list_devices();
  devices.push_back({.device = cpu, .available = true, .description = "another"});
  set_default_device(default_device());
  synchronize();
  synchronize(cpu);
  set_tf32_allowed(tf32_allowed());
  set_num_threads(0);
  are<MemoryUsage>(memory_usage(), memory_usage(cpu),
                   MemoryUsage{.in_use = 1, .cached = 2, .peak = 3});
  release_cached_memory();
  release_cached_memory(cpu);
  static_assert(std::is_class_v<Backend>);

  for (const Path path : {Path::automatic, Path::cudnn, Path::onednn, Path::fused, Path::unrolled})
    require(parse_path(to_string(path)) == path, "parse_path");
}

void use_logging(std::ostream& out) {
  const LogLevel before = log_level();
  const LogSink sink = [&](LogLevel /*level*/, std::string_view message) { out << message; };
  set_log_sink(sink);
  for (const LogLevel level :
       {LogLevel::debug, LogLevel::info, LogLevel::warning, LogLevel::error, LogLevel::off})
    set_log_level(level);
  set_log_sink({});
  set_log_level(before);
}

void use_tensor_constructors() {
  std::vector<float> values = {1, 2, 3, 4};
  const std::vector<std::vector<int>> nested = {{1, 2}, {3, 4}};
  const float* readable = values.data();
  are<Tensor>(Tensor(), Tensor(1.5), Tensor(true), Tensor(values), Tensor(nested),
              Tensor(std::span(values)), Tensor(std::array{1, 2}), Tensor(values, {2, 2}),
              Tensor({1, 2, 3, 4}, {2, 2}), Tensor({1.F, 2.F}), Tensor({{1, 2}, {3, 4}}),
              Tensor({{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}));
  are<Tensor>(Tensor::from_pointer(readable, {4}), Tensor::from_pointer(readable, {2, 2}, {1, 2}),
              Tensor::from_pointer(readable, DType::float32, {4}),
              Tensor::from_pointer(readable, DType::float32, {2, 2}, column_major({2, 2})),
              Tensor::wrap(values.data(), {4}), Tensor::wrap(values.data(), {2, 2}, {1, 2}),
              Tensor::wrap(values.data(), DType::float32, {4}),
              Tensor::wrap(values.data(), DType::float32, {2, 2}, row_major({2, 2})));
  const std::vector<std::string> words = to_strings(string_tensor({{"a", "b"}, {"c", "d"}}));
  are<Tensor>(string_tensor({"a", "b"}), string_tensor(words), string_tensor(words, {2, 2}));
}

void use_tensor(std::ostream& out) {
  Tensor x({{1.F, 2.F}, {3.F, 4.F}});
  Tensor shared = x;
  x = std::move(shared);
  are<bool>(x.defined(), x.is_contiguous(), x.is_symbolic());
  are<Shape>(x.shape(), x.strides());
  are<DType>(x.dtype());
  are<Device>(x.device());
  are<int>(x.rank(), x[0][0].item<int>(), x.at<int>(0, 1));
  are<std::int64_t>(x.size());
  are<double>(x[0][0].item(), x.at(-1, 0));
  are<std::vector<float>>(x.to_vector());
  are<std::vector<bool>>(x.to_vector<bool>());
  are<const float*>(x.data<float>());
  x.assign(x * 2);
  x[0].assign(1);
  are<Tensor>(x.clone(), x.to("cpu"), x.with_mask(Tensor({true, false})).mask());
  are<std::string>(to_string(x));
  out << x;

  const Slice range{.start = 0, .stop = 2, .step = 1};
  const Index position = 1, part = range, marker(Index::Kind::new_axis);
  are<Tensor>(x[position], x[range], x[Slice{1, 2}], x[{kAll, -1}], x[{kEllipsis, kNewAxis}],
              x[{part, marker}]);
  require(position.kind == Index::Kind::position && part.kind == Index::Kind::slice &&
              kEllipsis.kind == Index::Kind::ellipsis && position.position == part.slice.step,
          "Index");
}

void use_tensors() {
  const Tensor x = ones({2}), y = zeros({2});
  const Tensors none, one = x, listed = std::vector<Tensor>{x, y};
  const Tensors named = {{"x", x}, NamedTensor{.name = "y", .tensor = y}};
  Tensors two = {x, y};
  two.set_names({"first", "second"});
  two.set_description("a pair");
  const auto [first, second] = two.unpack<2>();
  are<Tensor>(first, second, one[0], named["y"]);
  are<std::array<Tensor, 2>>(listed.unpack<2>());
  are<std::vector<std::string>>(two.names());
  const std::vector<Tensor>& plain = none;
  require(plain.empty(), "Tensors");
}

void use_gradients() {
  const Tensor x({1.F, 2.F});
  const auto squared = [&] { return x * stop_gradient(x); };
  const auto [value, gradients] = value_and_grad(squared, x);
  are<ValueAndGradients>(value_and_grad(squared, {x}, ones({2})),
                         ValueAndGradients{.value = value, .gradients = gradients});
  are<Tensors>(grad(squared, x), grad(squared, {x}, ones({2})));

  const GradientFunction straight_through = [](const Tensor& upstream, const Tensors& /*inputs*/,
                                               const Tensor& /*output*/) -> Tensors {
    return upstream;
  };
  const auto rounded = [](const Tensors& inputs) { return round(inputs[0]); };
  are<Tensors>(grad([&] { return custom_gradient(x, rounded, straight_through); }, x));
}

void use_random() {
  set_random_seed(1);
  const SeedGenerator unseeded, generator(7);
  const Seed global, fixed = 3, maybe = std::optional<std::int64_t>(4), stream = generator;
  const Tensor x = random::uniform({2, 3});
  const random::UniformOptions uniform{
      .minval = -1, .maxval = 1, .dtype = DType::float64, .seed = global};
  const random::NormalOptions normal{
      .mean = 1, .stddev = 2, .dtype = DType::float32, .seed = fixed};
  const random::IntegerOptions integer{.dtype = DType::int64, .seed = maybe};
  const random::ShuffleOptions shuffle{.axis = 1, .seed = stream};
  const random::DropoutOptions dropout{.noise_shape = {kAnySize, 1}, .seed = unseeded};
  are<Tensor>(random::uniform({2}, uniform), random::normal({2}), random::normal({2}, normal),
              random::truncated_normal({2}), random::truncated_normal({2}, normal),
              random::randint({2}, 0, 5), random::randint({2}, 0, 5, integer),
              random::categorical(x, 2), random::categorical(x, 2, integer), random::shuffle(x),
              random::shuffle(x, shuffle), random::dropout(x, 0.5),
              random::dropout(x, 0.5, dropout));
}

void use_profiler(std::ostream& out) {
  { const Profiler plain; }
  Profiler profiler(ProfilerOptions{.max_events = 10});
  are<Tensor>(ones({2}));
  const Profile measured = profiler.stop();
  const Profile::Row row{.part = Profile::Part::model,
                         .layer = "lstm",
                         .op = "matmul",
                         .path = Path::fused,
                         .backward = true,
                         .calls = 1,
                         .seconds = 0.5};
  const Profile::Event event{.row = 0, .thread = 0, .start = 0.25, .seconds = 0.5};
  are<Profile>(Profile{.rows = {row}, .events = {event}, .dropped_events = 0, .seconds = 1});
  are<std::string>(to_string(measured), to_trace_json(measured));
  out << measured;
  for (const Profile::Part part :
       {Profile::Part::model, Profile::Part::loss, Profile::Part::metrics, Profile::Part::optimizer,
        Profile::Part::other})
    out << to_string(part);
}

void use_config() {
  using Kind = Config::Kind;
  const std::vector<std::pair<Config, Kind>> values = {{Config(), Kind::null},
                                                       {nullptr, Kind::null},
                                                       {true, Kind::boolean},
                                                       {1, Kind::integer},
                                                       {0.5, Kind::real},
                                                       {"text", Kind::string},
                                                       {std::string("text"), Kind::string},
                                                       {std::string_view("text"), Kind::string},
                                                       {Config::list(), Kind::list},
                                                       {Config::map(), Kind::map}};
  for (const auto& [value, kind] : values) {
    require(value.kind() == kind, "Config::kind");
    are<bool>(value.is_null(), value.is_number(), value.is_string(), value.is_list(),
              value.is_map());
  }
  Config list = Config::list({1, 2}), map = Config::map({{"units", 1}, {"name", "a"}});
  list.push_back(3);
  map.set("list", list);
  map.erase("absent");
  const Config& units = map.at("units");
  are<bool>(units.as_bool(), list == map, list != map);
  are<std::int64_t>(units.as_integer());
  are<double>(units.as_double());
  are<std::string>(map.at("name").as_string(), to_string(map));
  are<std::vector<Config>>(list.as_list());
  are<std::vector<std::string>>(map.keys());
  are<const Config*>(map.find("units"));
}

/// An option with methods for its config.
struct Bounds {
  double limit = 1;
  Config to_config() const { return limit; }
  static Bounds from_config(const Config& config) { return {config.as_double()}; }
};

/// An option with a codec.
enum class Side : std::uint8_t { left, right };

}  // namespace

template <>
struct cornu::ConfigCodec<Side> {
  static Config write(Side value) { return value == Side::left ? "left" : "right"; }
  static Side read(const Config& config) {
    return config.as_string() == "left" ? Side::left : Side::right;
  }
};

namespace {

/// The base of a family of the program's own.
struct Curve : Object {
  static constexpr Family kFamily{.noun = "curve", .module = "curves", .stateless = true};
  using Function = std::function<double(double)>;
  static Handle<Curve> from_function(Function function);
  virtual double at(double x) const = 0;
};

struct FunctionCurve : Implements<FunctionCurve, Curve> {
  explicit FunctionCurve(Function function) : function_(std::move(function)) {}
  double at(double x) const override { return function_(x); }

 private:
  Function function_;
};

Handle<Curve> Curve::from_function(Function function) { return FunctionCurve(std::move(function)); }

struct Level : Implements<Level, Curve> {
  double at(double /*x*/) const override { return 0; }
};

class Line : public Implements<Line, Curve> {
 public:
  explicit Line(Blank /*blank*/) {}
  explicit Line(double slope) : slope_(slope) { check_options(); }

  double at(double x) const override {
    ++*calls_;
    return slope_ * x + static_cast<double>(notes_->size());
  }
  std::string class_name() const override { return "Line"; }

 protected:
  void describe(Fields& fields) override {
    fields.required("slope", slope_);
    fields.check(slope_ > 0, "slope", "above 0", slope_);
    fields.option("flag", flag_);
    fields.option("count", count_);
    fields.option("text", text_);
    fields.option("extra", extra_);
    fields.option("dtype", dtype_);
    fields.option("shape", shape_);
    fields.option("axes", axes_);
    fields.option("bounds", bounds_);
    fields.option("side", side_);
    fields.option("inner", inner_);
    fields.unsaved("threads", threads_);
    fields.fixed("lora_rank");
    fields.fixed("mode", "plain");
    fields.harmless("comment");
    are<bool>(fields.loading());
  }
  void configured() override { *calls_ = 0; }
  std::string label() const override { return "a " + Object::label(); }

 private:
  double slope_ = 1;
  bool flag_ = false;
  std::optional<int> count_;
  std::string text_;
  Config extra_;
  DType dtype_ = DType::float32;
  Shape shape_ = {kAnySize, 2};
  std::vector<int> axes_ = {1};
  Bounds bounds_;
  Side side_ = Side::left;
  Handle<Curve> inner_;
  int threads_ = 1;
  Shared<int> calls_ = 0;
  Shared<std::vector<int>> notes_;
};

void use_objects() {
  register_class<Line>();
  register_class<Level>({"Level", "flat"});
  const Handle<Curve> none, line = Line(2), named = "flat", from_string = std::string("Level"),
                            from_view = std::string_view("level"),
                            function = [](double x) { return -x; };
  require(!none.has_value() && (*line).at(1) == 2 && function->at(1) == -1, "Handle");
  are<const Level*>(named.get_if<Level>(), from_string.get_if<Level>(), from_view.get_if<Level>());
  const Line converted = line.recreate();
  const Object& object = converted;
  are<std::string>(object.class_name());
  are<Config>(object.get_config(), ConfigCodec<int>::write(ConfigCodec<int>::read(1)));
  require(Handle<Curve>::from_config(line.to_config())->at(2) == 4, "from_config");
}

}  // namespace

void use_framework() {
  std::ostringstream out;
  use_version();
  use_errors();
  use_dtypes(out);
  use_shapes(out);
  use_devices();
  use_logging(out);
  use_tensor_constructors();
  use_tensor(out);
  use_tensors();
  use_gradients();
  use_random();
  use_profiler(out);
  use_config();
  use_objects();
  use_framework_ops();
}
