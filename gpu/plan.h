#pragma once

#include <rung/codegen/kernel.h>
#include <rung/gpu/device_info.h>
#include <rung/gpu/host_tensor.h>

#include <algorithm>
#include <vector>

namespace rung {

// Bytes of one of an operation's tensors, or of a buffer that its plan owns.
struct BufferRef {
  enum class Kind { kInput, kOutput, kOwned };

  static BufferRef Input(int index, const TensorDef& def) {
    return {Kind::kInput, index, 0, def.device_bytes()};
  }
  static BufferRef Output(int index, const TensorDef& def) {
    return {Kind::kOutput, index, 0, def.device_bytes()};
  }

  // At most `size` bytes from `start`, which is a multiple of the device's binding alignment.
  BufferRef Window(int64_t start, int64_t size) const {
    return {kind, index, offset + start, std::min(size, bytes - start)};
  }

  // The words that hold `count` elements from `first`, whose place is aligned likewise.
  BufferRef Elements(int64_t first, int64_t count, DataType type) const {
    return Window(first * BitsOf(type) / 8, RoundUp(count * BitsOf(type), 32) / 8);
  }

  Kind kind = Kind::kOwned;
  int index = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
};

// An operation as kernels for one device. Making a plan needs no driver, and a task need not count its
// bindings, uniforms or groups: the runtime fits them to the device.
struct Plan {
  struct OwnedBuffer {
    int64_t bytes = 0;
    // Its first words, written once. The rest is scratch.
    std::vector<uint32_t> contents;
    // The elements that those were copied from, if any.
    const void* origin = nullptr;
  };

  struct Step {
    KernelCode code;
    // One for each buffer of `code`.
    std::vector<BufferRef> bindings;
    int64_t groups = 0;
    // It reads only constants, so it runs when the operation is recorded and not on each replay.
    bool runs_once = false;
  };

  BufferRef AddScratch(int64_t bytes);
  BufferRef AddConstant(std::vector<uint32_t> words);
  // Asking again for a tensor gives the same buffer.
  BufferRef AddConstant(const HostTensor& tensor);
  // Finishes the kernel, to run after those added before it with at least `invocations` invocations.
  absl::Status AddStep(Kernel& kernel, std::vector<BufferRef> bindings, int64_t invocations,
                       bool runs_once = false);

  std::vector<OwnedBuffer> buffers;
  std::vector<Step> steps;
};

// How many elements of at most `element_bits` one binding can hold, such that the next window is aligned too.
int64_t WindowElements(const DeviceInfo& device, int element_bits);

}  // namespace rung
