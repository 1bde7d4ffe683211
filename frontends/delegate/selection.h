#pragma once

#include <rung/delegate/describe.h>
#include <rung/delegate/partition.h>
#include <rung/delegate/settings.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace rung::delegate {

// Compiled partitions, by the interpreter's indices of their nodes.
using Partitions = std::map<std::vector<int>, std::unique_ptr<Partition>>;

// Which of a plan's operators the delegate takes. It takes only what it has compiled, since LiteRT has no way
// back from a node that fails later.
class Selection {
 public:
  // The arguments must outlive it.
  Selection(abi::Context& context, const ExecutionPlan& plan, Runtime& runtime, const Settings& settings);

  absl::StatusOr<Partitions> Compile();

  // For each operator, why it is left to the CPU. Empty if it is taken.
  const std::vector<std::string>& reasons() const { return reasons_; }

  // Those that are taken, as the memory of an abi::Array.
  std::vector<int32_t> CountedNodes() const;

 private:
  struct Subset {
    std::vector<int> nodes;
    std::vector<int> operators;
    std::vector<int> inputs;
    std::vector<int> outputs;
  };

  void CheckOperators();
  // How LiteRT would group the operators that are still taken, the largest group first.
  absl::StatusOr<std::vector<Subset>> Preview() const;
  // Empty if the subset at this position of the preview is worth compiling.
  std::string ReasonToSkip(const Subset& subset, int position) const;
  // Leaves the operators that fail alone to the CPU, or all if none does.
  void Blame(const Subset& subset, const absl::Status& failure);
  void Leave(const Subset& subset, const std::string& reason);

  abi::Context& context_;
  const ExecutionPlan& plan_;
  Runtime& runtime_;
  const Settings& settings_;
  BuildOptions options_;
  std::map<int, int> operator_of_node_;
  std::vector<std::string> reasons_;
};

inline const abi::Array<int32_t>* AsArray(const std::vector<int32_t>& counted) {
  return reinterpret_cast<const abi::Array<int32_t>*>(counted.data());
}

}  // namespace rung::delegate
