#include <rung/delegate/dynamic_shapes.h>

#include <algorithm>
#include <string_view>

namespace rung::delegate {
namespace {

// Most of these operators are not rung's, and so have a name but no constant.
// clang-format off
constexpr std::string_view kAlwaysDynamic[] = {
    "CUSTOM", "EMBEDDING_LOOKUP_SPARSE", "IF", "READ_VARIABLE", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE",
    "STABLEHLO_WHILE", "UNIQUE", "WHERE", "WHILE"};

// The inputs whose values decide a shape: `count` of them, from `first`.
struct ShapeInputs {
  std::string_view name;
  size_t first;
  size_t count = 1;
};

constexpr ShapeInputs kShapeInputs[] = {
    {"ARG_MAX", 1}, {"ARG_MIN", 1}, {"BATCH_TO_SPACE_ND", 1, 2}, {"BROADCAST_TO", 1}, {"CONV_3D_TRANSPOSE", 0},
    {"DILATE", 1}, {"EXPAND_DIMS", 1}, {"FILL", 0}, {"MEAN", 1}, {"MIRROR_PAD", 1}, {"MULTINOMIAL", 0, 2},
    {"NON_MAX_SUPPRESSION_V4", 2}, {"NON_MAX_SUPPRESSION_V5", 2}, {"ONE_HOT", 1}, {"PAD", 1}, {"PADV2", 1},
    {"RANDOM_STANDARD_NORMAL", 0}, {"RANDOM_UNIFORM", 0}, {"RANGE", 0, 3}, {"REDUCE_ALL", 1}, {"REDUCE_ANY", 1},
    {"REDUCE_MAX", 1}, {"REDUCE_MIN", 1}, {"REDUCE_PROD", 1}, {"RESHAPE", 1}, {"RESIZE_BILINEAR", 1},
    {"RESIZE_NEAREST_NEIGHBOR", 1}, {"RFFT2D", 1}, {"SCATTER_ND", 2}, {"SEGMENT_SUM", 0, 2}, {"SLICE", 1, 2},
    {"SPACE_TO_BATCH_ND", 1, 2}, {"SPARSE_TO_DENSE", 1}, {"SPLIT", 0}, {"SPLIT_V", 1, 2}, {"STRIDED_SLICE", 1, 3},
    {"SUM", 1}, {"TILE", 1}, {"TOPK_V2", 1}, {"TRANSPOSE", 1}, {"TRANSPOSE_CONV", 0},
    {"UNSORTED_SEGMENT_MAX", 0, 3}, {"UNSORTED_SEGMENT_MIN", 0, 3}, {"UNSORTED_SEGMENT_PROD", 0, 3},
    {"UNSORTED_SEGMENT_SUM", 0, 3}};
// clang-format on

}  // namespace

bool MayBeDynamic(const abi::Context& context, const litert::Operator& op) {
  const auto has = [&](int tensor, abi::Allocation allocation) {
    return tensor != litert::kOmitted && context.tensors[tensor].allocation == allocation;
  };
  if (std::ranges::any_of(op.outputs, [&](int tensor) { return has(tensor, abi::Allocation::kDynamic); }))
    return true;

  const std::string name = NameOf(op.code);
  if (std::ranges::count(kAlwaysDynamic, name) > 0) return true;
  const ShapeInputs* entry = std::ranges::find(kShapeInputs, name, &ShapeInputs::name);
  if (entry == std::end(kShapeInputs)) return false;
  for (size_t i = entry->first; i < std::min(entry->first + entry->count, op.inputs.size()); ++i) {
    if (op.inputs[i] != litert::kOmitted && !has(op.inputs[i], abi::Allocation::kConstant)) return true;
  }
  return false;
}

}  // namespace rung::delegate
