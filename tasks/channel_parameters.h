#pragma once

#include <rung/codegen/integer_primitives.h>
#include <rung/gpu/gpu_operation.h>

#include <bit>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace rung {

// A float or an int32_t, on the host and in a kernel.
// NOLINTBEGIN(google-explicit-constructor): a derivation returns a plain list of both kinds.
struct HostWord {
  HostWord(float value) : bits(std::bit_cast<uint32_t>(value)), is_float(true) {}
  HostWord(int32_t value) : bits(value), is_float(false) {}
  float AsFloat() const { return std::bit_cast<float>(bits); }
  int32_t AsInt() const { return static_cast<int32_t>(bits); }

  uint32_t bits;
  bool is_float;
};

struct KernelWord {
  KernelWord(F32 value) : held(value.any()) {}
  KernelWord(I32 value) : held(value.any()) {}
  F32 AsFloat() const { return held.type.scalar == Scalar::kF32 ? F32(held) : Bitcast<F32>(I32(held)); }
  I32 AsInt() const { return held.type.scalar == Scalar::kI32 ? I32(held) : Bitcast<I32>(F32(held)); }

  AnyValue held;
};
// NOLINTEND(google-explicit-constructor)

using HostWords = std::vector<HostWord>;
using KernelWords = std::vector<KernelWord>;

// Numbers that an elementwise function needs for each channel, and how they follow from the operation's
// other inputs. The host derives them if those are all constants; otherwise a small kernel does, on every
// run.
struct ChannelParameters {
  // Of input 0. With -1 the whole tensor is one channel.
  int axis = -1;
  // Whether a derivation first gets the least and the greatest of the channel's elements, NaN left out.
  bool from_data_range = false;
  // The inputs that it gets, each with one element or one for each channel. Denormals arrive as 0.
  std::vector<int> sources;
  // Both derivations give one value for each name.
  std::vector<std::string> names;
  std::function<HostWords(const HostWords&)> on_host;
  std::function<KernelWords(Kernel&, const KernelWords&)> on_device;
};

// Whether the host knows every channel's sources. Then it can give each name's words, channel by channel.
bool IsKnownToHost(const OperationDef& definition, const ChannelParameters& parameters);
std::vector<HostTensor> ParameterColumns(const OperationDef& definition, const ChannelParameters& parameters);

// Whether it knows them, and `test` is true of them all.
bool HoldsForAllChannels(const OperationDef& definition, const ChannelParameters& parameters,
                         const std::function<bool(const HostWords&)>& test);

// Where a plan keeps those parameters: in uniforms if the host knows them and there is one channel, else in
// a buffer with one column for each name. A column goes on past the last channel, from the first again, so
// that a vector's channels are always adjacent.
class ParameterTable {
 public:
  // Adds to `plan` what fills the table.
  static absl::StatusOr<ParameterTable> Create(const OperationDef& definition,
                                               const ChannelParameters& parameters, const AxisSplit& split,
                                               const DeviceInfo& device, const Launch& launch, Plan& plan);

  const std::optional<BufferRef>& buffer() const { return buffer_; }
  const AxisSplit& split() const { return split_; }

  // The parameters of `lanes` elements from `position`, a multiple of `lanes`, which is at most the launch's.
  // `table` is bound to buffer(), if there is one.
  KernelWords LookUp(Kernel& k, const Memory& table, U32 position, int lanes) const;

 private:
  // How the lanes of a vector fall into channels.
  enum class Access {
    kOnlyChannel,
    kOneChannel,
    kTwoChannels,
    kFewChannels,
    // A channel for each lane, from a column as long as a whole number of vectors, or from any place in it.
    kAligned,
    kUnaligned,
  };

  ParameterTable(const AxisSplit& split, std::vector<std::string> names, const DeviceInfo& device, int lanes);
  std::function<U32(U32 column)> Locate(Kernel& k, const Memory& table, U32 position, int lanes) const;
  absl::Status FillOnDevice(const OperationDef& definition, const ChannelParameters& parameters,
                            const DeviceInfo& device, const Launch& launch, Plan& plan);

  AxisSplit split_;
  std::vector<std::string> names_;
  Access access_;
  // After how many entries a column's index starts again, and how many it has.
  int64_t period_;
  int64_t column_words_;
  HostWords uniforms_;
  std::optional<BufferRef> buffer_;
};

}  // namespace rung
