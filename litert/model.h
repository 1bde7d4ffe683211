#pragma once

#include <rung/base/data_type.h>
#include <rung/base/shape.h>
#include <rung/litert/builtin_code.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

// LiteRT operators as plain data. The delegate fills this from an interpreter's nodes, the reader fills it
// from a file, and the lowering reads it. The enums' values are rung's own, since files and interpreters
// number theirs differently. Tensor indices are in range; nothing else about an operator is known to be
// sound.
namespace rung::litert {

enum class ElementType { kFloat32, kFloat16, kInt64, kInt32, kInt16, kInt8, kUint8, kInt4, kBool, kOther };

// NumPy's name, such as "float32", or "other".
const char* NameOf(ElementType type);

// 0 for kOther.
int BitsOf(ElementType type);

// Nothing for kInt64, kBool and kOther.
std::optional<DataType> DataTypeOf(ElementType type);

// real = scale * (stored - zero point). No scale: not quantized. One: per tensor. More: one per index of
// `axis`.
struct Quantization {
  std::vector<float> scales;
  // As many as the scales: repeat the one zero point that LiteRT may keep beside many scales.
  std::vector<int32_t> zero_points;
  int axis = 0;
};

struct Tensor {
  std::string name;
  ElementType type = ElementType::kOther;
  Shape shape;
  Quantization quantization;
  // A constant's bytes, borrowed from the file or the interpreter. They may be unaligned.
  std::optional<std::span<const std::byte>> constant;
  // Why rung cannot take this tensor, such as "is sparse", "is a variable", "is quantized blockwise" or "has
  // a dynamic shape"; the other fields but the name may then be unset. Empty if it can.
  std::string unsupported;
};

// kOther stands for any value that rung does not know.
enum class Padding { kSame, kValid, kOther };
enum class Activation { kNone, kRelu, kReluN1To1, kRelu6, kOther };
enum class MirrorMode { kReflect, kSymmetric, kOther };

// From the number that files and interpreters agree on.
Activation ActivationFromCode(int code);

// The options of all operators; each reads its own. Those that only repeat what the output tensors say
// (RESHAPE's new shape, SQUEEZE's axes, ARG_MAX's type, the counts of PACK, UNPACK and SPLIT) are left out.
struct Options {
  // Convolutions, pools, FULLY_CONNECTED, ADD, SUB, MUL, DIV, CONCATENATION, L2_NORMALIZATION.
  Activation activation = Activation::kNone;

  // Convolutions and pools.
  Padding padding = Padding::kSame;
  int32_t stride_h = 1;
  int32_t stride_w = 1;
  int32_t dilation_h = 1;  // CONV_2D, DEPTHWISE_CONV_2D
  int32_t dilation_w = 1;
  int32_t filter_h = 1;  // Pools
  int32_t filter_w = 1;

  // FULLY_CONNECTED and BATCH_MATMUL.
  bool shuffled_weights = false;  // Any weights format but the plain one.
  bool asymmetric_quantize_inputs = false;
  bool adjoint_x = false;
  bool adjoint_y = false;

  bool keep_dims = false;    // FULLY_CONNECTED, MEAN, SUM, REDUCE_MAX, REDUCE_MIN
  int32_t axis = 0;          // CONCATENATION, PACK, UNPACK, GATHER; may be negative.
  int32_t batch_dims = 0;    // GATHER
  int32_t block_size = 0;    // DEPTH_TO_SPACE, SPACE_TO_DEPTH
  float beta = 1;            // SOFTMAX
  float alpha = 0;           // LEAKY_RELU
  bool approximate = false;  // GELU
  MirrorMode mirror_mode = MirrorMode::kReflect;

  // Resizes.
  bool align_corners = false;
  bool half_pixel_centers = false;

  // STRIDED_SLICE.
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  int32_t ellipsis_mask = 0;
  int32_t new_axis_mask = 0;
  int32_t shrink_axis_mask = 0;
  bool end_is_offset = false;

  // FAKE_QUANT.
  float min = 0;
  float max = 0;
  int32_t num_bits = 8;
  bool narrow_range = false;
};

// Stands in Operator::inputs for an optional input that is left out.
inline constexpr int kOmitted = -1;

struct Operator {
  BuiltinCode code = BuiltinCode::kCustom;
  std::string custom_name;
  // Indices into Subgraph::tensors.
  std::vector<int> inputs;
  std::vector<int> outputs;
  Options options;
};

// Such as "CONV_2D", or "CUSTOM (name)".
std::string NameOf(const Operator& op);

struct Subgraph {
  std::vector<Tensor> tensors;
  // In the order of execution.
  std::vector<Operator> operators;
  // Indices into `tensors`.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

}  // namespace rung::litert
