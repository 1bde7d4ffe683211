#pragma once

#include <cstddef>
#include <cstdint>

// The memory that LiteRT shares with a delegate, from TensorFlow Lite 2.14 on. No package installs LiteRT's
// headers, and every call goes through a function pointer, so the layouts are all that is needed. Fields
// that rung does not use only hold their place.
namespace rung::delegate::abi {

enum class Status : int32_t { kOk = 0, kError = 1 };

// A count, and then that many elements.
template <typename T>
struct Array {
  int32_t count;

  const T* begin() const { return reinterpret_cast<const T*>(&count + 1); }
  const T* end() const { return begin() + count; }
};

enum class Type : int32_t {
  kFloat32 = 1,
  kInt32 = 2,
  kUint8 = 3,
  kInt64 = 4,
  kBool = 6,
  kInt16 = 7,
  kInt8 = 9,
  kFloat16 = 10,
  kInt4 = 18,
};
enum class Allocation : int32_t { kConstant = 1, kDynamic = 4 };
enum class QuantizationKind : int32_t { kNone = 0, kAffine = 1 };

struct AffineQuantization {
  const Array<float>* scales;
  const Array<int32_t>* zero_points;
  int32_t axis;
};

struct Tensor {
  Type type;
  std::byte* data;
  const Array<int32_t>* dims;
  float scale;
  int32_t zero_point;
  Allocation allocation;
  size_t bytes;
  const void* owner;
  const char* name;
  const void* delegate;
  int32_t buffer_handle;
  bool is_stale;
  bool is_variable;
  struct {
    QuantizationKind kind;
    const AffineQuantization* affine;
  } quantization;
  const void* sparsity;
  const Array<int32_t>* dims_signature;
};

// Only the first fields: LiteRT owns every node and context.
struct Node {
  const Array<int32_t>* inputs;
  const Array<int32_t>* outputs;
  const void* scratch_lists[2];
  void* state;
  const void* builtin_data;
};

struct Context;

struct Registration {
  void* (*init)(Context*, const char* buffer, size_t length);
  void (*free)(Context*, void* state);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  const void* profiling;
  int32_t builtin_code;
  const char* custom_name;
  int32_t version;
  const void* other_interfaces[2];
  uint64_t in_place_flags;
};

inline constexpr int64_t kAllowDynamicTensors = 1;
inline constexpr int64_t kRequirePropagatedShapes = 2;

struct Delegate {
  void* state;
  Status (*prepare)(Context*, Delegate*);
  const void* buffer_functions[3];
  int64_t flags;
  const void* opaque_builder;
};

// Nodes that become one, and the tensors that cross their border.
struct NodeSubset {
  Delegate* delegate;
  const Array<int32_t>* nodes;
  const Array<int32_t>* inputs;
  const Array<int32_t>* outputs;
};

struct Context {
  size_t tensor_count;
  Status (*get_execution_plan)(Context*, const Array<int32_t>** plan);
  Tensor* tensors;
  const void* implementation;
  const void* resize_tensor;
  void (*report_error)(Context*, const char* format, ...);
  const void* add_tensors;
  Status (*get_node)(Context*, int index, Node**, Registration**);
  Status (*replace_nodes)(Context*, Registration, const Array<int32_t>* nodes, Delegate*);
  int32_t threads;
  const void* external_context_functions[2];
  bool allow_float16;
  const void* profiler;
  const void* microcontroller_functions[5];
  // The subsets last until the next call.
  Status (*preview_partitions)(Context*, const Array<int32_t>* nodes, NodeSubset** subsets, int* count);
};

// For 64-bit pointers, and for 32-bit ones.
constexpr size_t Bytes(size_t wide, size_t narrow) { return sizeof(void*) == 8 ? wide : narrow; }
// 32-bit Arm aligns 64-bit integers to 8 bytes, and 32-bit x86 to 4.
inline constexpr size_t kInt64Gap = alignof(int64_t) - 4;

static_assert(offsetof(AffineQuantization, axis) == Bytes(16, 8));
static_assert(offsetof(Tensor, dims) == Bytes(16, 8));
static_assert(offsetof(Tensor, allocation) == Bytes(32, 20));
static_assert(offsetof(Tensor, bytes) == Bytes(40, 24));
static_assert(offsetof(Tensor, name) == Bytes(56, 32));
static_assert(offsetof(Tensor, is_variable) == Bytes(77, 45));
static_assert(offsetof(Tensor, quantization) == Bytes(80, 48));
static_assert(offsetof(Tensor, sparsity) == Bytes(96, 56));
static_assert(sizeof(Tensor) == Bytes(112, 64));
static_assert(offsetof(Node, state) == Bytes(32, 16));
static_assert(offsetof(Node, builtin_data) == Bytes(40, 20));
static_assert(offsetof(Registration, builtin_code) == Bytes(40, 20));
static_assert(offsetof(Registration, version) == Bytes(56, 28));
static_assert(sizeof(Registration) == Bytes(88, 48));
static_assert(offsetof(Delegate, flags) == Bytes(40, 20 + kInt64Gap));
static_assert(sizeof(Delegate) == Bytes(56, 32 + 2 * kInt64Gap));
static_assert(sizeof(NodeSubset) == Bytes(32, 16));
static_assert(offsetof(Context, report_error) == Bytes(40, 20));
static_assert(offsetof(Context, replace_nodes) == Bytes(64, 32));
static_assert(offsetof(Context, preview_partitions) == Bytes(152, 76));

}  // namespace rung::delegate::abi
