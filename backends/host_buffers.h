#pragma once

#include <rung/gpu/device.h>

#include <map>
#include <memory>

namespace rung {

// The host's buffers that are in use. Each has one Buffer however often it is wrapped, so that overlaps show.
template <typename Handle>
class HostBuffers {
 public:
  std::shared_ptr<Buffer> Find(Handle handle) const {
    const auto found = buffers_.find(handle);
    return found == buffers_.end() ? nullptr : found->second.lock();
  }

  std::shared_ptr<Buffer> Add(Handle handle, std::shared_ptr<Buffer> buffer) {
    if (buffers_.size() >= next_sweep_) {
      std::erase_if(buffers_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * buffers_.size() + 1;
    }
    buffer->is_hosts = true;
    buffers_[handle] = buffer;
    return buffer;
  }

 private:
  std::map<Handle, std::weak_ptr<Buffer>> buffers_;
  size_t next_sweep_ = 1;
};

}  // namespace rung
