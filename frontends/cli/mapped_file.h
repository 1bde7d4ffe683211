#pragma once

#include <rung/base/status.h>

#include <memory>
#include <span>
#include <string>

namespace rung::cli {

// A file's bytes, mapped into memory so that only those read are loaded. Copies share them.
class MappedFile {
 public:
  static absl::StatusOr<MappedFile> Open(const std::string& path);

  std::span<const std::byte> bytes() const { return {data_.get(), size_}; }

 private:
  std::shared_ptr<std::byte> data_;
  size_t size_ = 0;
};

}  // namespace rung::cli
