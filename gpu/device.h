#pragma once

#include <rung/base/status.h>
#include <rung/gpu/device_info.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

// What a back end implements. Programs use Runtime, which checks every argument before it gets here.
// Buffers, programs and recordings keep alive what they need, so they may outlive their Device.

namespace rung {

class Buffer {
 public:
  virtual ~Buffer() = default;

  // Whether the program that embeds rung made it.
  bool is_hosts = false;
};

struct BufferView {
  bool Overlaps(const BufferView& other) const {
    return buffer == other.buffer &&
           std::max(offset, other.offset) < std::min(offset + bytes, other.offset + other.bytes);
  }

  std::shared_ptr<Buffer> buffer;
  int64_t offset = 0;
  int64_t bytes = 0;
};

template <typename Byte>
struct Transfer {
  Buffer* buffer;
  int64_t offset;
  std::span<Byte> bytes;
};

struct ProgramSource {
  std::string name;
  std::string text;
  int bindings = 0;
  int uniforms = 0;
  int group_size = 1;
  // Those that `text` relies on, some of which a compiler must be asked for.
  Features features;
  // Letters and digits that tell it from any other.
  std::string id;
};

class Program {
 public:
  virtual ~Program() = default;

  // Bytes from which Device::Compile can make the program again, faster.
  virtual absl::StatusOr<std::string> Serialize() const = 0;
};

using ProgramOr = absl::StatusOr<std::shared_ptr<Program>>;

struct Dispatch {
  std::shared_ptr<Program> program;
  std::vector<BufferView> bindings;
  std::vector<uint32_t> uniforms;
  uint32_t groups = 0;
  // What the runtime orders dispatches by: a flag for each binding, and see WorkOf.
  std::vector<bool> is_written;
  double work = 0;
  // Whether it needs a barrier after those before it, or else a new submission, which implies one.
  bool waits = true;
  bool starts_submission = false;
};

// Dispatches that run in order, each seeing what the earlier ones wrote. A run allocates and compiles
// nothing.
class Recording {
 public:
  virtual ~Recording() = default;

  // Returns when the device has finished.
  virtual absl::Status Run() = 0;
  // Also gives the microseconds from the first dispatch's start to the last one's end, by the device's clock.
  virtual absl::StatusOr<double> RunTimed() = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  virtual absl::StatusOr<std::shared_ptr<Buffer>> Allocate(int64_t bytes) = 0;
  // Both return when the copy is complete.
  virtual absl::Status Write(Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) = 0;
  virtual absl::Status Read(Buffer& buffer, int64_t offset, std::span<std::byte> bytes) = 0;

  // `serialized` is empty, or what Program::Serialize gave for this source on this driver. A failure carries
  // the compiler's log; its code is kOutOfRange if the kernel would run with a smaller group.
  virtual absl::StatusOr<std::shared_ptr<Program>> Compile(const ProgramSource& source,
                                                           const std::string& serialized) = 0;

  // The same for several. A back end may make one program of them, which each then serializes, and from which
  // any of them can be made again.
  virtual absl::StatusOr<std::vector<ProgramOr>> CompileTogether(const std::vector<ProgramSource>& sources,
                                                                 const std::string& serialized);

  virtual absl::StatusOr<std::unique_ptr<Recording>> Record(std::vector<Dispatch> dispatches) = 0;

  // Write, Run and Read in turn. A back end may spare the waits between them.
  virtual absl::Status Exchange(std::span<const Transfer<const std::byte>> writes, Recording& recording,
                                std::span<const Transfer<std::byte>> reads);
};

}  // namespace rung
