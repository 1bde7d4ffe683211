#include <rung/litert/quantize.h>

#include <rung/litert/file_schema.h>
#include <rung/litert/new_tables.h>
#include <rung/litert/reader.h>
#include <rung/quant/symmetric_weights.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace rung::litert {
namespace {

// Fewer save next to nothing, and still make the operator quantize its input.
constexpr int64_t kFewestWeights = 1024;
constexpr int kWeightsInput = 1;
constexpr int kNoAxis = -1;

// What LiteRT's dynamic-range kernel for an operator takes.
struct Rule {
  BuiltinCode code;
  int least_rank;
  int greatest_rank;
  // Of the output channels.
  int axis;
  // The first versions of the operator that have the kernel.
  int per_tensor_version;
  int per_channel_version;
  // It wants a scale for each channel, even if all are equal.
  bool needs_all_scales = false;
};

constexpr Rule kRules[] = {{BuiltinCode::kConv2D, 4, 4, 0, 2, 5},
                           {BuiltinCode::kDepthwiseConv2D, 4, 4, 3, 6, 6, true},
                           {BuiltinCode::kFullyConnected, 2, 2, 0, 9, 12},
                           {BuiltinCode::kBatchMatmul, 2, 5, kNoAxis, 4, 4}};

// A stretch of constant bytes, and all that refers to it.
struct Weights {
  std::vector<Place> tensors;
  std::vector<Place> operators;
  // Null if no operator takes them as weights.
  const Rule* rule = nullptr;
  std::string kept_because;
};

// Why LiteRT has no dynamic-range form of the operator; null if it has.
const char* ObjectionTo(const Operator& op, const Rule& rule, const Subgraph& graph) {
  const auto is_float = [&](int index) {
    return index == kOmitted || graph.tensors[index].type == ElementType::kFloat32;
  };
  const Shape& shape = graph.tensors[op.inputs[kWeightsInput]].shape;
  if (op.inputs[0] == kOmitted || shape.rank() < rule.least_rank || shape.rank() > rule.greatest_rank ||
      op.options.shuffled_weights || !std::all_of(op.inputs.begin(), op.inputs.end(), is_float) ||
      !std::all_of(op.outputs.begin(), op.outputs.end(), is_float)) {
    return "not a plain float32 operator";
  }
  const Shape& input = graph.tensors[op.inputs[0]].shape;
  if (op.code == BuiltinCode::kFullyConnected) return nullptr;
  // LiteRT's kernel would mix up the scales of the rows.
  if (op.code == BuiltinCode::kBatchMatmul)
    return std::max(input.rank(), shape.rank()) > 3 ? "several batch axes" : nullptr;
  if (op.inputs.size() < 3 || op.inputs[2] == kOmitted) return "a convolution without bias";
  if (op.code == BuiltinCode::kConv2D && (input.rank() != 4 || input[3] != shape[3]))
    return "a grouped convolution";
  return nullptr;
}

// By the address of their bytes.
using WeightsMap = std::map<const std::byte*, Weights>;

void AddSubgraph(const Model& model, int subgraph, WeightsMap& all) {
  const Subgraph& graph = model.subgraphs[subgraph];
  const auto weights_of = [&](int index) -> Weights* {
    if (index == kOmitted || !graph.tensors[index].constant || graph.tensors[index].constant->empty())
      return nullptr;
    return &all[graph.tensors[index].constant->data()];
  };
  for (int index = 0; index < std::ssize(graph.tensors); ++index) {
    Weights* weights = weights_of(index);
    if (weights == nullptr) continue;
    weights->tensors.push_back({subgraph, index});
    const Tensor& tensor = graph.tensors[index];
    const Tensor& first = model.subgraphs[weights->tensors[0].subgraph].tensors[weights->tensors[0].index];
    if (tensor.type != first.type || tensor.shape != first.shape)
      weights->kept_because = "shared under another shape or type";
    if (!tensor.unsupported.empty()) weights->kept_because = "it " + tensor.unsupported;
  }
  for (const int output : graph.outputs) {
    if (Weights* weights = weights_of(output)) weights->kept_because = "also an output";
  }
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const Operator& op = graph.operators[index];
    const Rule* rule =
        std::find_if(std::begin(kRules), std::end(kRules), [&](const Rule& r) { return r.code == op.code; });
    for (size_t input = 0; input < op.inputs.size(); ++input) {
      Weights* weights = weights_of(op.inputs[input]);
      if (weights == nullptr || !weights->kept_because.empty()) continue;
      if (rule == std::end(kRules) || input != kWeightsInput ||
          (weights->rule != nullptr && weights->rule != rule)) {
        weights->kept_because = absl::StrCat("input ", input, " of ", NameOf(op.code));
      } else if (const char* objection = ObjectionTo(op, *rule, graph)) {
        weights->kept_because = objection;
      } else {
        weights->rule = rule;
        weights->operators.push_back({subgraph, index});
      }
    }
  }
}

void KeepMetadata(const FlatTable& root, WeightsMap& all) {
  const std::vector<FlatTable> buffers = root.Tables(ModelField::kBuffers);
  std::vector<uint32_t> indices = root.Vector<uint32_t>(ModelField::kMetadataBuffers);
  for (const FlatTable& entry : root.Tables(ModelField::kMetadata))
    indices.push_back(entry.Scalar<uint32_t>(MetadataField::kBuffer));
  for (const uint32_t index : indices) {
    const std::span<const std::byte> inside = buffers[index].Bytes(BufferField::kData);
    for (const auto bytes : {inside, buffers[index].OutsideBytes(BufferField::kOffset).value_or(inside)}) {
      if (const auto found = all.find(bytes.data()); found != all.end())
        found->second.kept_because = "also metadata";
    }
  }
}

struct Int8Weights {
  std::vector<int8_t> values;
  std::vector<float> scales;
  int axis = kNoAxis;
};

absl::StatusOr<Int8Weights> ToInt8(std::span<const float> floats, const Shape& shape, const Rule& rule,
                                   bool per_tensor) {
  Int8Weights result = {std::vector<int8_t>(floats.size()), {}, rule.axis};
  if (per_tensor || rule.axis == kNoAxis) {
    RUNG_ASSIGN_OR_RETURN(const float scale, SymmetricQuantizeTensor(floats, shape, result.values));
    result.scales.assign(shape.SplitAt(rule.axis).channels, scale);
  } else {
    result.scales.resize(shape[rule.axis]);
    RUNG_RETURN_IF_ERROR(
        SymmetricPerChannelQuantization(floats, shape, rule.axis, result.scales, result.values));
  }
  // LiteRT takes equal scales as one for the tensor, and then looks for it in another place.
  if (!rule.needs_all_scales &&
      std::count(result.scales.begin(), result.scales.end(), result.scales[0]) == std::ssize(result.scales)) {
    result.scales.resize(1);
    result.axis = kNoAxis;
  }
  return result;
}

void MeasureError(std::span<const float> floats, const Int8Weights& quantized, WeightsReport& report) {
  const AxisSplit split = report.shape.SplitAt(quantized.axis);
  double errors = 0;
  double weights = 0;
  for (int64_t run = 0; run < split.outer * split.channels; ++run) {
    const double scale = quantized.scales[run % split.channels];
    for (int64_t i = run * split.inner; i < (run + 1) * split.inner; ++i) {
      const double error = std::abs(quantized.values[i] * scale - floats[i]);
      report.max_error = std::max(report.max_error, error);
      errors += error * error;
      weights += double{floats[i]} * floats[i];
    }
  }
  report.relative_error = weights == 0 ? 0 : std::sqrt(errors / weights);
}

// Fills in the report, and returns nothing if the weights stay as they are.
absl::StatusOr<std::optional<Int8Weights>> Convert(const Weights& weights, const Tensor& tensor,
                                                   const QuantizeOptions& options, WeightsReport& report) {
  report.bytes_before = report.bytes_after = std::ssize(*tensor.constant);
  report.kept_because = weights.kept_because;
  if (report.kept_because.empty() && weights.rule == nullptr) report.kept_because = "unused";
  if (report.kept_because.empty() && tensor.shape.elements() < kFewestWeights)
    report.kept_because = absl::StrCat("fewer than ", kFewestWeights, " weights");
  if (!report.kept_because.empty()) return std::nullopt;
  const std::vector<float> floats = CopyAs<float>(*tensor.constant);
  if (!std::all_of(floats.begin(), floats.end(), [](float weight) { return std::isfinite(weight); })) {
    report.kept_because = "not all finite";
    return std::nullopt;
  }
  RUNG_ASSIGN_OR_RETURN(Int8Weights quantized,
                        ToInt8(floats, tensor.shape, *weights.rule, options.per_tensor));
  const int64_t bytes =
      std::ssize(floats) + std::ssize(quantized.scales) * int64_t{sizeof(float) + sizeof(int64_t)};
  if (bytes >= report.bytes_before) {
    report.kept_because = "its scales would take as much room";
    return std::nullopt;
  }
  report.bytes_after = bytes;
  report.scales = options.per_tensor ? 1 : std::ssize(quantized.scales);
  MeasureError(floats, quantized, report);
  return quantized;
}

}  // namespace

absl::StatusOr<QuantizedModel> QuantizeModel(std::span<const std::byte> bytes,
                                             const QuantizeOptions& options) {
  FileLayout layout;
  RUNG_ASSIGN_OR_RETURN(const Model model, ReadModel(bytes, &layout));
  FlatFile file(bytes);
  const FlatTable root = file.Root();
  WeightsMap all;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph)
    AddSubgraph(model, subgraph, all);
  KeepMetadata(root, all);

  QuantizedModel result;
  NewTables tables(root);
  FileEdits edits;
  const std::byte* end = bytes.data();
  for (const auto& [begin, weights] : all) {
    const Place place = weights.tensors[0];
    const Tensor& tensor = model.subgraphs[place.subgraph].tensors[place.index];
    // Small constants that are not weights would only crowd the report.
    if (tensor.type != ElementType::kFloat32 ||
        (weights.rule == nullptr && tensor.shape.elements() < kFewestWeights))
      continue;
    // Splice would refuse this too, but only after work that grows with the square of the file's size.
    if (begin < std::exchange(end, begin + tensor.constant->size()))
      return Invalid("cannot preserve the file: tensor ", place.index,
                     " shares part of its bytes with another");
    WeightsReport& report =
        result.weights.emplace_back(WeightsReport{place.subgraph, place.index, tensor.name, tensor.shape});
    RUNG_ASSIGN_OR_RETURN(std::optional<Int8Weights> quantized, Convert(weights, tensor, options, report));
    if (!quantized) continue;
    tables.MakeInt8(weights.tensors, quantized->scales, std::max(quantized->axis, 0));
    // So that a runtime without the kernel refuses the model, and does not misread it.
    tables.RaiseVersions(weights.operators, quantized->axis == kNoAxis ? weights.rule->per_tensor_version
                                                                       : weights.rule->per_channel_version);
    edits.contents.push_back({{begin - bytes.data(), end - bytes.data()}, std::move(quantized->values)});
  }
  std::sort(result.weights.begin(), result.weights.end(), [](const WeightsReport& a, const WeightsReport& b) {
    return std::tie(a.subgraph, a.tensor) < std::tie(b.subgraph, b.tensor);
  });
  if (edits.contents.empty()) {
    result.file.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return result;
  }

  tables.Finish(edits);
  RUNG_RETURN_IF_ERROR(file.status());
  absl::StatusOr<std::string> spliced = root.Tables(ModelField::kExternalBuffers).empty()
                                            ? Splice(bytes, std::move(layout), std::move(edits))
                                            : Invalid("it has external buffers");
  // A list that the file uses for two kinds of table would now hold the wrong kind for one of them.
  RUNG_RETURN_IF_ERROR(
      WithContext("cannot preserve the file",
                  spliced.ok() ? ReadModel(std::as_bytes(std::span(*spliced))).status() : spliced.status()));
  result.file = *std::move(spliced);
  return result;
}

}  // namespace rung::litert
