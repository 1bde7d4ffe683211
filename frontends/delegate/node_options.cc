#include <rung/delegate/node_options.h>

#include <cstring>

namespace rung::delegate {
namespace {

// Reads a C struct's fields in order. In every struct below, the one-byte fields come last, so there are no
// gaps. Fields at the end that rung does not need are not read: older releases lack some.
class Fields {
 public:
  explicit Fields(const void* data) : next_(static_cast<const std::byte*>(data)) {}

  template <typename... T>
  void Read(T&... fields) {
    (ReadOne(fields), ...);
  }

 private:
  template <typename T>
  T Take() {
    T value;
    std::memcpy(&value, next_, sizeof(T));
    next_ += sizeof(T);
    return value;
  }

  template <typename Enum>
  Enum OneOrTwo(Enum one, Enum two) {
    const auto code = Take<int32_t>();
    return code == 1 ? one : code == 2 ? two : Enum::kOther;
  }

  void ReadOne(int32_t& field) { field = Take<int32_t>(); }
  void ReadOne(float& field) { field = Take<float>(); }
  void ReadOne(bool& field) { field = Take<uint8_t>() != 0; }
  void ReadOne(litert::Activation& field) { field = litert::ActivationFromCode(Take<int32_t>()); }
  void ReadOne(litert::Padding& field) { field = OneOrTwo(litert::Padding::kSame, litert::Padding::kValid); }
  void ReadOne(litert::MirrorMode& field) {
    field = OneOrTwo(litert::MirrorMode::kReflect, litert::MirrorMode::kSymmetric);
  }

  const std::byte* next_;
};

}  // namespace

litert::Options ReadOptions(litert::BuiltinCode code, const void* builtin_data) {
  litert::Options o;
  if (builtin_data == nullptr) return o;
  Fields fields(builtin_data);
  int32_t count = 0;
  int32_t weights_format = 0;
  switch (code) {
    using enum litert::BuiltinCode;
    case kConv2D:
      fields.Read(o.padding, o.stride_w, o.stride_h, o.activation, o.dilation_w, o.dilation_h);
      break;
    case kDepthwiseConv2D:
      // LiteRT ignores the depth multiplier, and goes by the ratio of the channels.
      fields.Read(o.padding, o.stride_w, o.stride_h, count, o.activation, o.dilation_w, o.dilation_h);
      break;
    case kTransposeConv:
      fields.Read(o.padding, o.stride_w, o.stride_h, o.activation);
      break;
    case kAveragePool2D:
    case kMaxPool2D:
      fields.Read(o.padding, o.stride_w, o.stride_h, o.filter_w, o.filter_h, o.activation);
      break;
    case kFullyConnected:
      fields.Read(o.activation, weights_format, o.keep_dims, o.asymmetric_quantize_inputs);
      o.shuffled_weights = weights_format != 0;
      break;
    case kBatchMatmul:
      fields.Read(o.adjoint_x, o.adjoint_y, o.asymmetric_quantize_inputs);
      break;
    case kAdd:
    case kSub:
    case kMul:
    case kDiv:
    case kL2Normalization:
      fields.Read(o.activation);
      break;
    case kConcatenation:
      fields.Read(o.axis, o.activation);
      break;
    case kPack:
    case kUnpack:
      fields.Read(count, o.axis);
      break;
    case kGather:
      fields.Read(o.axis, o.batch_dims);
      break;
    case kMean:
    case kSum:
    case kReduceMax:
    case kReduceMin:
      fields.Read(o.keep_dims);
      break;
    case kDepthToSpace:
    case kSpaceToDepth:
      fields.Read(o.block_size);
      break;
    case kResizeBilinear:
    case kResizeNearestNeighbor:
      fields.Read(o.align_corners, o.half_pixel_centers);
      break;
    case kSoftmax:
      fields.Read(o.beta);
      break;
    case kLeakyRelu:
      fields.Read(o.alpha);
      break;
    case kGelu:
      fields.Read(o.approximate);
      break;
    case kMirrorPad:
      fields.Read(o.mirror_mode);
      break;
    case kStridedSlice:
      fields.Read(o.begin_mask, o.end_mask, o.ellipsis_mask, o.new_axis_mask, o.shrink_axis_mask,
                  o.end_is_offset);
      break;
    case kFakeQuant:
      fields.Read(o.min, o.max, o.num_bits, o.narrow_range);
      break;
    default:
      break;
  }
  return o;
}

}  // namespace rung::delegate
