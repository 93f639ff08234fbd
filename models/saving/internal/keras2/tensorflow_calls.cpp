// The layers that stand for TensorFlow's functions become operations of keras.ops.

#include <cmath>

#include <cornu/framework/fields.h>
#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/parse_count.h>
#include <cornu/layers/operations/internal/operation_table.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/saving/internal/keras2/rewriting.h>

namespace cornu::internal::keras2 {

namespace {

struct Function {
  /// Its last names in Python, and then those of its kernels. They are separated by spaces.
  std::string_view names;
  std::string_view operation;
  /// Its parameters after the first. "a>b" is called b in keras.ops, and "+a" is an operand there.
  std::string_view parameters = {};
};

constexpr Function kFunctions[] = {
    {"add Add AddV2", "Add", "+y"},
    {"bias_add BiasAdd", "Add", "+bias"},
    {"subtract Sub", "Subtract", "+y"},
    {"multiply Mul", "Multiply", "+y"},
    {"truediv divide realdiv RealDiv", "TrueDivide", "+y"},
    {"divide_no_nan DivNoNan", "DivideNoNan", "+y"},
    {"floordiv floor_div FloorDiv", "FloorDivide", "+y"},
    {"floormod mod FloorMod", "Mod", "+y"},
    {"pow Pow", "Power", "+y"},
    {"maximum Maximum", "Maximum", "+y"},
    {"minimum Minimum", "Minimum", "+y"},
    {"squared_difference SquaredDifference", "SquaredDifference", "+y"},
    {"atan2 Atan2", "Arctan2", "+x"},
    {"equal Equal", "Equal", "+y"},
    {"not_equal NotEqual", "NotEqual", "+y"},
    {"less Less", "Less", "+y"},
    {"less_equal LessEqual", "LessEqual", "+y"},
    {"greater Greater", "Greater", "+y"},
    {"greater_equal GreaterEqual", "GreaterEqual", "+y"},
    {"logical_and LogicalAnd", "LogicalAnd", "+y"},
    {"logical_or LogicalOr", "LogicalOr", "+y"},
    {"logical_not LogicalNot", "LogicalNot"},
    {"where SelectV2", "Where", "+x +y"},
    {"matmul MatMul BatchMatMulV2", "Matmul", "+b"},
    {"tensordot", "Tensordot", "+b axes"},
    {"abs Abs", "Absolute"},
    {"negative Neg", "Negative"},
    {"sign Sign", "Sign"},
    {"square Square", "Square"},
    {"sqrt Sqrt", "Sqrt"},
    {"rsqrt Rsqrt", "Rsqrt"},
    {"reciprocal Reciprocal", "Reciprocal"},
    {"exp Exp", "Exp"},
    {"expm1 Expm1", "Expm1"},
    {"log Log", "Log"},
    {"log1p Log1p", "Log1p"},
    {"sin Sin", "Sin"},
    {"cos Cos", "Cos"},
    {"tan Tan", "Tan"},
    {"atan Atan", "Arctan"},
    {"tanh Tanh", "Tanh"},
    {"erf Erf", "Erf"},
    {"floor Floor", "Floor"},
    {"ceil Ceil", "Ceil"},
    {"round Round", "Round"},
    {"sigmoid Sigmoid", "Sigmoid"},
    {"relu Relu", "Relu"},
    {"relu6 Relu6", "Relu6"},
    {"elu Elu", "Elu"},
    {"selu Selu", "Selu"},
    {"silu swish", "Silu"},
    {"softplus Softplus", "Softplus"},
    {"softsign Softsign", "Softsign"},
    {"gelu", "Gelu", "approximate"},
    {"leaky_relu LeakyRelu", "LeakyRelu", "alpha>negative_slope"},
    {"softmax Softmax", "Softmax", "axis"},
    {"log_softmax LogSoftmax", "LogSoftmax", "axis"},
    {"l2_normalize", "Normalize", "axis epsilon"},
    {"identity Identity", "Copy"},
    {"stop_gradient StopGradient", "StopGradient"},
    {"cast Cast", "Cast", "dtype"},
    {"convert_to_tensor", "ConvertToTensor", "dtype"},
    {"zeros_like ZerosLike", "ZerosLike", "dtype"},
    {"ones_like OnesLike", "OnesLike", "dtype"},
    {"clip_by_value", "Clip", "clip_value_min>x_min clip_value_max>x_max"},
    {"reduce_sum Sum", "Sum", "axis keepdims"},
    {"reduce_mean Mean", "Mean", "axis keepdims"},
    {"reduce_max Max", "Max", "axis keepdims"},
    {"reduce_min Min", "Min", "axis keepdims"},
    {"reduce_prod Prod", "Prod", "axis keepdims"},
    {"reduce_any Any", "Any", "axis keepdims"},
    {"reduce_all All", "All", "axis keepdims"},
    {"reduce_std", "Std", "axis keepdims"},
    {"reduce_variance", "Var", "axis keepdims"},
    {"reduce_logsumexp", "Logsumexp", "axis keepdims"},
    {"argmax ArgMax", "Argmax", "axis"},
    {"argmin ArgMin", "Argmin", "axis"},
    {"cumsum Cumsum", "Cumsum", "axis"},
    {"concat ConcatV2", "Concatenate", "axis"},
    {"stack Pack", "Stack", "axis"},
    {"unstack Unpack", "Unstack", "num axis"},
    {"split", "Split", "num_or_size_splits>indices_or_sections axis"},
    {"expand_dims ExpandDims", "ExpandDims", "axis"},
    {"squeeze Squeeze", "Squeeze", "axis"},
    {"transpose Transpose", "Transpose", "perm>axes"},
    {"reshape Reshape", "Reshape", "shape>newshape"},
    {"reverse ReverseV2", "Flip", "axis"},
    {"tile Tile", "Tile", "multiples>repeats"},
    {"repeat", "Repeat", "repeats axis"},
    {"pad Pad", "Pad", "paddings>pad_width mode +constant_values"},
    {"gather GatherV2", "Take", "+indices axis"},
    {"one_hot", "OneHot", "depth>num_classes axis dtype"},
    {"getitem StridedSlice", "GetItem", "+slice_spec"},
};

const Function* function_named(std::string_view name) {
  // These modules hold the same functions, but `keras.backend` and `experimental` hold others.
  const std::size_t dot = name.rfind('.');
  const std::string_view module = dot == std::string_view::npos ? "" : name.substr(0, dot);
  if (!is_one_of(module, {"", "math", "nn", "linalg", "__operators__", "compat.v1", "compat.v1.nn",
                          "compat.v1.math"}))
    return nullptr;
  for (const Function& function : kFunctions) {
    for (const std::string& known : words_of(function.names)) {
      if (known == name.substr(dot + 1)) return &function;
    }
  }
  return nullptr;
}

/// One call of a function, in the terms of its Python signature.
struct Call {
  std::string function;
  Config first;
  Config keywords;
};

Config slice_of(const Config& start, const Config& stop, const Config& step) {
  return Config::map({{"start", start}, {"stop", stop}, {"step", step}});
}

/// An attribute of a kernel, as protocol buffers write it in JSON.
Config attribute_value(const Config& attribute) {
  if (const Config& digits = value_of(attribute, "i"); digits.is_string()) {
    const bool negative = digits.as_string().starts_with('-');
    const std::optional<int> size = parse_count(digits.as_string().substr(negative ? 1 : 0));
    return size ? Config(negative ? -*size : *size) : digits;
  }
  if (const Config& list = value_of(value_of(attribute, "list"), "i"); list.is_list()) {
    Config items = Config::list();
    for (const Config& item : list.as_list())
      items.push_back(attribute_value(Config::map({{"i", item}})));
    return items;
  }
  for (const auto& [theirs, ours] : {std::pair("DT_FLOAT", "float32"),
                                     {"DT_DOUBLE", "float64"},
                                     {"DT_HALF", "float16"},
                                     {"DT_INT32", "int32"},
                                     {"DT_INT64", "int64"},
                                     {"DT_BOOL", "bool"}}) {
    if (value_of(attribute, "type") == Config(theirs)) return ours;
  }
  for (const char* key : {"b", "f", "i", "type"}) {
    if (!value_of(attribute, key).is_null()) return attribute.at(key);
  }
  return {};
}

Config strided_slice(const std::vector<Config>& operands, const Config& attributes) {
  Config key = Config::list();
  const std::vector<Config>& starts = operands.at(1).as_list();
  for (std::size_t i = 0; i < starts.size() && i < 32; ++i) {
    const auto has = [&](const char* mask) {
      const Config bits = attribute_value(value_of(attributes, mask));
      return !bits.is_null() && (bits.as_integer() >> i & 1) != 0;
    };
    key.push_back(has("ellipsis_mask")   ? object("__ellipsis__", Config::map())
                  : has("new_axis_mask") ? Config()
                  : has("shrink_axis_mask")
                      ? starts[i]
                      : slice_of(has("begin_mask") ? Config() : starts[i],
                                 has("end_mask") ? Config() : operands.at(2).as_list().at(i),
                                 operands.at(3).as_list().at(i)));
  }
  return key;
}

/// TensorFlow 2.0 to 2.3 saved the kernel, with its constant operands apart from the others.
Call kernel_call(const Config& options, const Config& tensors) {
  const Config& node = options.at("node_def");
  const Config &attributes = value_of(node, "attr"), &constants = value_of(options, "constants");
  std::vector<Config> operands;
  for (std::size_t next = 0; operands.size() < node.at("input").as_list().size();) {
    const Config& constant = value_of(constants, std::to_string(operands.size()));
    if (constant.is_null() && next == tensors.as_list().size())
      fail("a TensorFlowOpLayer lacks an operand.");
    operands.push_back(constant.is_null() ? tensors.as_list()[next++] : constant);
  }
  Call call{node.at("op").as_string(), operands.empty() ? Config() : operands[0], Config::map()};
  const Function* function = function_named(call.function);
  if (function == nullptr || operands.empty()) return call;

  const std::vector<std::string> parameters = words_of(function->parameters);
  const bool is_sliced = call.function == "StridedSlice";
  if (is_sliced &&
      (operands.size() != 4 || !operands[1].is_list() || !operands[2].is_list() ||
       !operands[3].is_list() || operands[2].as_list().size() != operands[1].as_list().size() ||
       operands[3].as_list().size() != operands[1].as_list().size())) {
    call.function += " with computed bounds";
  } else if (is_sliced) {
    call.keywords.set("slice_spec", strided_slice(operands, attributes));
  } else if (call.function == "ConcatV2") {
    call.keywords.set("axis", operands.back());
    call.first = Config::list({operands.begin(), operands.end() - 1});
  } else if (call.function == "Pack") {
    call.first = Config::list(operands);
  } else {
    for (std::size_t i = 1; i < operands.size() && i <= parameters.size(); ++i) {
      const std::string& name = parameters[i - 1];
      call.keywords.set(name.starts_with('+') ? name.substr(1) : name.substr(0, name.find('>')),
                        operands[i]);
    }
  }
  for (const auto& [theirs, ours] : {std::pair("keep_dims", "keepdims"),
                                     {"squeeze_dims", "axis"},
                                     {"DstT", "dtype"},
                                     {"adj_x", "transpose_a"},
                                     {"adj_y", "transpose_b"}}) {
    const Config value = attribute_value(value_of(attributes, theirs));
    if (!value.is_null()) call.keywords.set(ours, value);
  }
  for (const char* key :
       {"axis", "alpha", "transpose_a", "transpose_b", "exclusive", "reverse", "batch_dims"}) {
    const Config value = attribute_value(value_of(attributes, key));
    if (!value.is_null()) call.keywords.set(key, value);
  }
  if (value_of(value_of(attributes, "data_format"), "s") == Config("TkNIVw=="))  // In base 64.
    call.keywords.set("data_format", "NCHW");
  return call;
}

/// Gives the options whose defaults or forms differ in keras.ops.
void adapt(std::string_view operation, Config& keywords) {
  const auto by_default = [&](const char* key, const Config& value) {
    if (value_of(keywords, key).is_null()) keywords.set(key, value);
  };
  if (operation == "Gelu") by_default("approximate", false);
  if (operation == "Softmax" || operation == "LogSoftmax") by_default("axis", -1);
  if (is_one_of(operation, {"Argmax", "Argmin", "Cumsum", "Take"})) by_default("axis", 0);
  if (operation == "Normalize") {
    by_default("epsilon", 1e-12);  // It bounds the squared norm, and Keras 3's the norm.
    keywords.set("epsilon", std::sqrt(keywords.at("epsilon").as_double()));
    if (value_of(keywords, "axis").is_null()) keywords.set("all axes", true);
  } else if (operation == "Pad" && value_of(keywords, "mode").is_string()) {
    keywords.set("mode", lower_case(keywords.at("mode").as_string()));
    if (keywords.at("mode") != Config("constant")) keywords.erase("constant_values");
  } else if (operation == "Split" && value_of(keywords, "num_or_size_splits").is_list()) {
    const std::vector<Config> sizes = keywords.at("num_or_size_splits").as_list();
    // A cut after the size of -1 is counted from the end.
    std::vector<std::int64_t> cuts(std::max<std::size_t>(sizes.size(), 1) - 1);
    const auto size_at = [&](std::size_t i) { return ConfigCodec<int>::read(sizes[i]); };
    std::size_t open = 0;
    for (std::int64_t total = 0; open < cuts.size() && size_at(open) >= 0; ++open)
      cuts[open] = total += size_at(open);
    std::int64_t rest = 0;
    for (std::size_t i = cuts.size(); i > open; --i) cuts[i - 1] = rest -= size_at(i);
    keywords.set("num_or_size_splits", Config::list({cuts.begin(), cuts.end()}));
  } else if (operation == "Reshape" && value_of(keywords, "shape").is_list()) {
    // One size that the graph computes, such as the batch's, is whatever the others leave.
    keywords.set("shape", map_items(keywords.at("shape"), is_tensor_reference,
                                    [](const Config& /*size*/) { return Config(-1); }));
  } else if (operation == "GetItem") {
    const auto is_slice = [](const Config& item) {
      return item.is_map() && !is_tensor_reference(item);
    };
    keywords.set("slice_spec",
                 map_items(value_of(keywords, "slice_spec"), is_slice, [](const Config& item) {
                   return item.find("class_name") != nullptr ? item : object("__slice__", item);
                 }));
  }
}

}  // namespace

bool is_tensorflow_call(std::string_view class_name) {
  return is_one_of(class_name, {"TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer"});
}

std::vector<Config> operations_for(const Config& entry, const Config& node) {
  const std::string& name = entry.at("name").as_string();
  const Config &options = entry.at("config"), &first = node.at("args").as_list().at(0);
  Call call = is_tagged(entry, "TensorFlowOpLayer")
                  ? kernel_call(options, first)
                  : Call{options.at("function").as_string(), first, node.at("kwargs")};
  const Function* function = function_named(call.function);
  // Under TensorFlow's name, it is listed with whatever else cannot be loaded.
  if (function == nullptr) return {operation("tf." + call.function, name, {call.first})};

  adapt(function->operation, call.keywords);
  std::vector<Config> steps, operands = {call.first};
  Config attributes = Config::map();
  for (const std::string& parameter : words_of(function->parameters)) {
    if (parameter.starts_with('+')) {
      operands.push_back(take(call.keywords, parameter.substr(1)));
    } else {
      const std::size_t arrow = parameter.find('>');
      const Config value = take(call.keywords, parameter.substr(0, arrow));
      if (!value.is_null()) attributes.set(parameter.substr(arrow + 1), value);
    }
  }
  const auto add_step = [&](std::string_view type, const std::vector<Config>& args,
                            const Config& with) {
    const std::string step_name = text("{}_step_{}", name, steps.size());
    steps.push_back(operation(type, step_name, args, with));
    return tensor_reference(step_name, 0, 0);
  };
  if (function->operation == "Matmul") {
    for (const auto& [key, side] :
         {std::pair("transpose_a", 0), {"transpose_b", 1}, {"adjoint_a", 0}, {"adjoint_b", 1}}) {
      if (take(call.keywords, key) != Config(true)) continue;
      operands[side] =
          add_step("Swapaxes", {operands[side]}, Config::map({{"axis1", -1}, {"axis2", -2}}));
    }
  }
  std::string_view type = function->operation;
  if (type == "SquaredDifference") {
    operands = {add_step("Subtract", operands, Config::map())};
    type = "Square";
  }
  // Any other option that is set stays, to be refused.
  for (const std::string& key : call.keywords.keys()) {
    const Config& value = call.keywords.at(key);
    const bool harmless =
        is_one_of(key, {"name", "output_type", "optimize", "dtype_hint", "validate_indices"}) ||
        (key == "beta" && value == Config(1)) || (key == "data_format" && value == Config("NHWC"));
    if (!harmless && !value.is_null() && value != Config(false) && value != Config(0))
      attributes.set(key, value);
  }
  steps.push_back(operation(type, name, std::move(operands), std::move(attributes)));
  return steps;
}

}  // namespace cornu::internal::keras2
