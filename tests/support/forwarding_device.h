#pragma once

#include <rung/gpu/device.h>

namespace rung::test {

// A real device, of which a test changes what it overrides.
class ForwardingDevice : public Device {
 public:
  explicit ForwardingDevice(std::unique_ptr<Device> real) : real_(std::move(real)) {}

  const DeviceInfo& info() const override { return real_->info(); }
  absl::StatusOr<std::shared_ptr<Buffer>> Allocate(int64_t bytes) override { return real_->Allocate(bytes); }
  absl::Status Write(Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) override {
    return real_->Write(buffer, offset, bytes);
  }
  absl::Status Read(Buffer& buffer, int64_t offset, std::span<std::byte> bytes) override {
    return real_->Read(buffer, offset, bytes);
  }
  ProgramOr Compile(const ProgramSource& source, const std::string& serialized) override {
    return real_->Compile(source, serialized);
  }
  absl::StatusOr<std::unique_ptr<Recording>> Record(std::vector<Dispatch> dispatches) override {
    return real_->Record(std::move(dispatches));
  }

 private:
  std::unique_ptr<Device> real_;
};

}  // namespace rung::test
