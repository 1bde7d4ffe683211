#include <rung/litert/file_tensor.h>

#include <rung/litert/file_schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace rung::litert {
namespace {

constexpr int64_t kMaxElements = INT32_MAX;

ElementType TypeFromFile(int code) {
  switch (code) {
    case FileType::kFloat32:
      return ElementType::kFloat32;
    case FileType::kFloat16:
      return ElementType::kFloat16;
    case FileType::kInt32:
      return ElementType::kInt32;
    case FileType::kUint8:
      return ElementType::kUint8;
    case FileType::kInt64:
      return ElementType::kInt64;
    case FileType::kBool:
      return ElementType::kBool;
    case FileType::kInt16:
      return ElementType::kInt16;
    case FileType::kInt8:
      return ElementType::kInt8;
    case FileType::kInt4:
      return ElementType::kInt4;
    default:
      return ElementType::kOther;
  }
}

absl::Status ReadShape(const FlatTable& table, Tensor& tensor) {
  const std::vector<int32_t> dims = table.Vector<int32_t>(TensorField::kShape);
  if (dims.size() > Shape::kMaxRank) {
    tensor.unsupported = absl::StrCat("has a rank above ", Shape::kMaxRank);
  } else if (std::count(dims.begin(), dims.end(), -1) > 0) {
    tensor.unsupported = "has a dynamic shape";
  } else {
    RUNG_ASSIGN_OR_RETURN(tensor.shape, Shape::Create({dims.begin(), dims.end()}));
    if (tensor.shape.elements() > kMaxElements)
      return OverLimit("shape ", tensor.shape.ToString(), " is over the limit of ", kMaxElements,
                       " elements");
  }
  return absl::OkStatus();
}

absl::Status ReadQuantization(const FlatTable& table, Tensor& tensor) {
  table.NoteKnownFields("a tensor's quantization", QuantizationField::kCount);
  table.Bytes(QuantizationField::kMin, sizeof(float));
  table.Bytes(QuantizationField::kMax, sizeof(float));
  table.Table(QuantizationField::kDetails).NoteOpaque();
  if (table.Flag(QuantizationField::kDetailsType))
    tensor.unsupported = "is quantized blockwise or in another special way";
  std::vector<float> scales = table.Vector<float>(QuantizationField::kScales);
  const std::vector<int64_t> zero_points = table.Vector<int64_t>(QuantizationField::kZeroPoints);
  const auto axis = table.Scalar<int32_t>(QuantizationField::kAxis);
  // Converters leave scales on floats, where they mean nothing.
  const bool is_float = tensor.type == ElementType::kFloat32 || tensor.type == ElementType::kFloat16;
  if (scales.empty() || is_float || !tensor.unsupported.empty()) return absl::OkStatus();

  for (const float scale : scales) {
    if (!std::isfinite(scale) || scale < 0)
      return Invalid("it has a scale of ", scale, ", which is negative or not finite");
  }
  if (zero_points.size() != scales.size() && zero_points.size() != 1)
    return Invalid("it has ", scales.size(), " scales and ", zero_points.size(), " zero points");
  for (const int64_t zero_point : zero_points) {
    if (!std::in_range<int32_t>(zero_point))
      return Invalid("its zero point ", zero_point, " is not an int32");
  }
  Quantization& result = tensor.quantization;
  if (scales.size() > 1) {
    // Early converters gave a bias the axis of its weights.
    result.axis = tensor.shape.rank() == 1 ? 0 : axis;
    if (result.axis < 0 || result.axis >= tensor.shape.rank() ||
        tensor.shape[result.axis] != std::ssize(scales))
      return Invalid("it has ", scales.size(), " scales along axis ", axis, " of shape ",
                     tensor.shape.ToString());
  }
  result.zero_points.assign(zero_points.begin(), zero_points.end());
  result.zero_points.resize(scales.size(), static_cast<int32_t>(zero_points[0]));
  result.scales = std::move(scales);
  return absl::OkStatus();
}

absl::Status ReadConstant(const FlatTable& table, std::span<const std::span<const std::byte>> buffers,
                          Tensor& tensor) {
  // Buffer 0 means none, and need not exist.
  const auto buffer = table.Scalar<uint32_t>(TensorField::kBuffer);
  if (buffer == 0) return absl::OkStatus();
  RUNG_RETURN_IF_ERROR(CheckIndex("buffer", buffer, buffers.size()));
  if (buffers[buffer].empty()) return absl::OkStatus();
  tensor.constant = buffers[buffer];
  if (!tensor.unsupported.empty() || tensor.type == ElementType::kOther) return absl::OkStatus();
  const int64_t needed = CeilDiv(tensor.shape.elements() * BitsOf(tensor.type), 8);
  if (std::ssize(*tensor.constant) < needed) {
    return Invalid(NameOf(tensor.type), tensor.shape.ToString(), " needs ", needed, " bytes, and buffer ",
                   buffer, " has ", tensor.constant->size());
  }
  tensor.constant = tensor.constant->first(needed);
  return absl::OkStatus();
}

// Converters give that scale to a channel of weights or biases that are all zero.
absl::Status CheckScalesOfZero(const Tensor& tensor) {
  const std::vector<float>& scales = tensor.quantization.scales;
  if (std::ranges::count(scales, 0.0f) == 0) return absl::OkStatus();
  bool is_sound =
      scales.size() > 1 && tensor.constant && tensor.type != ElementType::kOther && BitsOf(tensor.type) >= 8;
  const size_t run =
      is_sound ? tensor.shape.SplitAt(tensor.quantization.axis).inner * BitsOf(tensor.type) / 8 : 0;
  for (size_t i = 0; is_sound && i * run < tensor.constant->size(); ++i) {
    is_sound = scales[i % scales.size()] != 0 ||
               std::cmp_equal(std::ranges::count(tensor.constant->subspan(i * run, run), std::byte{0}), run);
  }
  return is_sound ? absl::OkStatus()
                  : Invalid(
                        "it has a scale of 0, which only one of several channels of a constant may have, if "
                        "it is all zeros");
}

// Verifies the tables that describe what rung does not compute with.
void VisitUnused(const FlatTable& table) {
  table.Bytes(TensorField::kShapeSignature, sizeof(int32_t));
  for (const FlatTable& variant : table.Tables(TensorField::kVariants)) variant.NoteOpaque();
  const FlatTable sparsity = table.Table(TensorField::kSparsity);
  sparsity.NoteKnownFields("a tensor's sparsity", SparsityField::kCount);
  sparsity.Bytes(SparsityField::kTraversalOrder, sizeof(int32_t));
  sparsity.Bytes(SparsityField::kBlockMap, sizeof(int32_t));
  for (const FlatTable& dimension : sparsity.Tables(SparsityField::kDimensions)) {
    dimension.NoteKnownFields("a sparse dimension", 6);
    // Its segments and its indices.
    for (const int field : {3, 5}) dimension.Table(field).NoteOpaque();
  }
}

}  // namespace

absl::Status CheckIndex(const char* kind, int64_t index, size_t count) {
  if (index >= 0 && std::cmp_less(index, count)) return absl::OkStatus();
  return Invalid(kind, " index ", index, " is out of range: there are ", count);
}

absl::StatusOr<Tensor> ReadTensor(const FlatTable& table,
                                  std::span<const std::span<const std::byte>> buffers) {
  table.NoteKnownFields("a tensor", TensorField::kCount);
  VisitUnused(table);
  Tensor tensor = {.name = table.String(TensorField::kName),
                   .type = TypeFromFile(table.Scalar<uint8_t>(TensorField::kType))};
  RUNG_RETURN_IF_ERROR(ReadShape(table, tensor));
  if (table.Flag(TensorField::kIsVariable)) tensor.unsupported = "is a variable";
  if (table.Has(TensorField::kSparsity)) tensor.unsupported = "is sparse";
  if (table.Scalar<uint32_t>(TensorField::kExternalBuffer) != 0)
    tensor.unsupported = "is stored in another file";
  RUNG_RETURN_IF_ERROR(ReadQuantization(table.Table(TensorField::kQuantization), tensor));

  RUNG_RETURN_IF_ERROR(ReadConstant(table, buffers, tensor));
  RUNG_RETURN_IF_ERROR(CheckScalesOfZero(tensor));
  return tensor;
}

}  // namespace rung::litert
