#pragma once

#include <rung/tasks/formula.h>

#include <optional>
#include <vector>

namespace rung {

// A CPU is told ahead of a tensor that is too large for its own cache.
inline constexpr int64_t kStreamBytes = 1 << 21;

// Evaluates an expression within a kernel.
class Evaluator {
 public:
  // The outputs' elements [start, start + count). An input too large to bind whole is bound for those only.
  struct Window {
    int64_t start;
    int64_t count;
    int64_t max_binding_bytes;
  };

  struct Setting {
    // See Site::branches.
    bool branches = false;
    // For an epilogue: how many inputs the operation has of its own.
    std::optional<int> own_inputs;
    std::optional<Window> window;
  };

  // Declares in the kernel what the expression reads, and appends it to `bindings`.
  Evaluator(Kernel& k, const Expression& expression, const Setting& setting, Plan& plan,
            std::vector<BufferRef>& bindings);

  // The bits of each output, with a lane for each position. An epilogue is given those of its input 0.
  std::vector<U32> Evaluate(const Positions& at, std::optional<U32> given = std::nullopt);

 private:
  class NodeSite;

  // A tensor that is loaded, or the one element of a constant.
  struct Leaf {
    std::string name;
    DataType type = DataType::kFloat32;
    Memory memory;
    std::optional<uint32_t> only_element;
    bool is_windowed = false;
    bool is_large = false;
    bool is_in_order = false;
    int64_t words = 0;
  };

  // What has been computed at some positions, by value.
  struct Frame {
    Positions at;
    std::vector<std::optional<U32>> values;
  };

  Leaf ConstantLeaf(const std::string& name, const HostTensor& tensor, Plan& plan,
                    std::vector<BufferRef>& bindings);
  Frame NewFrame(const Positions& at) const;
  U32 Load(const Leaf& leaf, const Positions& at);
  U32 ValueAt(int value, Frame& frame);

  Kernel& k_;
  const Expression& expression_;
  Setting setting_;
  std::vector<Leaf> inputs_;
  // By node.
  std::vector<std::vector<Leaf>> tables_;
};

// For each value: whether all that read it do so at the very positions of the outputs.
std::vector<bool> ReadInPlace(const Expression& expression);

// Plans an operation whose result, or that of an epilogue if there is one, is `output`.
using PlanWithEpilogue = std::function<absl::Status(const Expression* epilogue, const TensorDef& output,
                                                    const DeviceInfo&, const Launch&, Plan&)>;

// Gives the operation its plan, and lets it take an epilogue. See Fusion for the two numbers.
GPUOperation TakingEpilogues(GPUOperation operation, const PlanWithEpilogue& plan, int bindings,
                             int least_bits = 4);

}  // namespace rung
