#include <rung/litert/file_options.h>

#include <rung/litert/file_schema.h>

namespace rung::litert {
namespace {

// One kind of options table, which is absent unless the operator has that kind.
class Fields {
 public:
  Fields(const FlatTable& table, bool is_present) : table_(table), is_present_(is_present) {}

  template <typename T>
  T Get(int field, T absent = 0) const {
    return is_present_ ? table_.Scalar<T>(field, absent) : absent;
  }
  bool Has(int field) const { return is_present_ && table_.Has(field); }
  int32_t Int(int field, int32_t absent = 0) const { return Get<int32_t>(field, absent); }
  float Float(int field) const { return Get<float>(field); }
  int Byte(int field) const { return Get<uint8_t>(field); }
  bool Flag(int field) const { return Byte(field) != 0; }
  Activation ActivationAt(int field) const { return ActivationFromCode(Byte(field)); }

  // The first three fields of convolutions and pools.
  Options Window(int activation_field) const {
    const int padding = Byte(0);
    return {.activation = ActivationAt(activation_field),
            .padding = padding == 0   ? Padding::kSame
                       : padding == 1 ? Padding::kValid
                                      : Padding::kOther,
            .stride_h = Int(2),
            .stride_w = Int(1)};
  }

 private:
  FlatTable table_;
  bool is_present_;
};

// The number of the operator's kind of options in the schema's union; 0 if rung reads none.
int KindOf(BuiltinCode code) {
  using enum BuiltinCode;
  constexpr std::pair<BuiltinCode, int> kKinds[] = {{kConv2D, 1},
                                                    {kDepthwiseConv2D, 2},
                                                    {kAveragePool2D, 5},
                                                    {kMaxPool2D, 5},
                                                    {kFullyConnected, 8},
                                                    {kSoftmax, 9},
                                                    {kConcatenation, 10},
                                                    {kAdd, 11},
                                                    {kL2Normalization, 12},
                                                    {kResizeBilinear, 15},
                                                    {kSpaceToDepth, 19},
                                                    {kMul, 21},
                                                    {kGather, 23},
                                                    {kMean, 27},
                                                    {kSum, 27},
                                                    {kReduceMax, 27},
                                                    {kReduceMin, 27},
                                                    {kSub, 28},
                                                    {kDiv, 29},
                                                    {kStridedSlice, 32},
                                                    {kTransposeConv, 49},
                                                    {kFakeQuant, 58},
                                                    {kPack, 59},
                                                    {kUnpack, 64},
                                                    {kResizeNearestNeighbor, 74},
                                                    {kLeakyRelu, 75},
                                                    {kMirrorPad, 77},
                                                    {kDepthToSpace, 94},
                                                    {kBatchMatmul, 101},
                                                    {kGelu, 116}};
  for (const auto& [known, kind] : kKinds) {
    if (known == code) return kind;
  }
  return 0;
}

Options Decode(BuiltinCode code, const Fields& f) {
  Options options;
  switch (code) {
    using enum BuiltinCode;
    case kConv2D:
      options = f.Window(3);
      options.dilation_w = f.Int(4, 1);
      options.dilation_h = f.Int(5, 1);
      return options;
    case kDepthwiseConv2D:
      options = f.Window(4);
      options.dilation_w = f.Int(5, 1);
      options.dilation_h = f.Int(6, 1);
      return options;
    case kAveragePool2D:
    case kMaxPool2D:
      options = f.Window(5);
      options.filter_w = f.Int(3);
      options.filter_h = f.Int(4);
      return options;
    case kTransposeConv:
      return f.Window(3);
    case kFullyConnected:
      // Field 5 describes a format of the weights too.
      return {.activation = f.ActivationAt(0),
              .shuffled_weights = f.Flag(1) || f.Has(5),
              .asymmetric_quantize_inputs = f.Flag(3),
              .keep_dims = f.Flag(2)};
    case kBatchMatmul:
      return {.asymmetric_quantize_inputs = f.Flag(2), .adjoint_x = f.Flag(0), .adjoint_y = f.Flag(1)};
    case kAdd:
    case kSub:
    case kMul:
    case kDiv:
    case kL2Normalization:
      return {.activation = f.ActivationAt(0)};
    case kConcatenation:
      return {.activation = f.ActivationAt(1), .axis = f.Int(0)};
    case kPack:
    case kUnpack:
      return {.axis = f.Int(1)};
    case kGather:
      return {.axis = f.Int(0), .batch_dims = f.Int(1)};
    case kMean:
    case kSum:
    case kReduceMax:
    case kReduceMin:
      return {.keep_dims = f.Flag(0)};
    case kDepthToSpace:
    case kSpaceToDepth:
      return {.block_size = f.Int(0)};
    case kSoftmax:
      return {.beta = f.Float(0)};
    case kLeakyRelu:
      return {.alpha = f.Float(0)};
    case kGelu:
      return {.approximate = f.Flag(0)};
    case kMirrorPad:
      return {.mirror_mode = f.Byte(0) == 0   ? MirrorMode::kReflect
                             : f.Byte(0) == 1 ? MirrorMode::kSymmetric
                                              : MirrorMode::kOther};
    case kResizeBilinear:
      return {.align_corners = f.Flag(2), .half_pixel_centers = f.Flag(3)};
    case kResizeNearestNeighbor:
      return {.align_corners = f.Flag(0), .half_pixel_centers = f.Flag(1)};
    case kStridedSlice:
      return {.begin_mask = f.Int(0),
              .end_mask = f.Int(1),
              .ellipsis_mask = f.Int(2),
              .new_axis_mask = f.Int(3),
              .shrink_axis_mask = f.Int(4),
              .end_is_offset = f.Flag(5)};
    case kFakeQuant:
      return {.min = f.Float(0), .max = f.Float(1), .num_bits = f.Int(2), .narrow_range = f.Flag(3)};
    default:
      return options;
  }
}

}  // namespace

Options ReadOptions(BuiltinCode code, const FlatTable& op) {
  const FlatTable table = op.Table(OperatorField::kOptions);
  table.NoteOpaque();
  return Decode(code, Fields(table, op.Scalar<uint8_t>(OperatorField::kOptionsType) == KindOf(code)));
}

}  // namespace rung::litert
