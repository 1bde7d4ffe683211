#pragma once

#include <rung/gpu/runtime.h>
#include <rung/litert/model.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace rung::delegate {

// The host's buffers that stand in for tensors of one graph, by the interpreter's indices.
class BoundBuffers {
 public:
  // An operator with a reason is left to the CPU, which cannot see such a buffer.
  BoundBuffers(const litert::Subgraph& graph, const std::vector<std::string>& reasons);

  // These cross the border of a partition. No others can be bound.
  void Offer(const std::vector<int>& tensors) { offered_.insert(tensors.begin(), tensors.end()); }

  absl::Status Set(int tensor, std::optional<DeviceTensor> buffer);
  // Null if it has none.
  const DeviceTensor* Find(int tensor) const;
  // Starts at 0, and counts the changes.
  int64_t version() const { return version_; }

 private:
  std::set<int> used_by_cpu_;
  std::set<int> offered_;
  std::map<int, DeviceTensor> buffers_;
  int64_t version_ = 0;
};

}  // namespace rung::delegate
