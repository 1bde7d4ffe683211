#include <rung/tasks/evaluator.h>

#include <rung/tasks/element_access.h>
#include <rung/tasks/fields.h>

namespace rung {
namespace {

// Arithmetic treats all zeros, denormals and NaNs alike, so what only it reads need not be canonical.
bool OnlyFeedsArithmetic(const Expression& expression, int value) {
  for (const Expression::Node& node : expression.nodes) {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (node.operands[i] == value && (node.formula.is_view || node.formula.access[i] != Access::kInPlace))
        return false;
    }
  }
  return std::find(expression.outputs.begin(), expression.outputs.end(), value) == expression.outputs.end();
}

}  // namespace

class Evaluator::NodeSite final : public Site {
 public:
  NodeSite(Evaluator& evaluator, int node, Frame& frame)
      : evaluator_(evaluator),
        operands_(evaluator.expression_.nodes[node].operands),
        tables_(evaluator.tables_[node]),
        frame_(frame) {}

  Kernel& kernel() const override { return evaluator_.k_; }
  const Positions& at() const override { return frame_.at; }
  int input_count() const override { return static_cast<int>(operands_.size()); }
  DataType TypeOf(int input) const override {
    return IsTable(input) ? Table(input).type : evaluator_.expression_.DefOf(operands_[input]).type;
  }
  U32 Bits(int input) override { return Read(input, frame_); }
  U32 Bits(int input, const Positions& positions) override {
    Frame frame = evaluator_.NewFrame(positions);
    return Read(input, frame);
  }

 private:
  bool branches() const override { return evaluator_.setting_.branches; }
  bool IsTable(int input) const { return input >= std::ssize(operands_); }
  const Leaf& Table(int input) const { return tables_[input - operands_.size()]; }
  U32 Read(int input, Frame& frame) {
    return IsTable(input) ? evaluator_.Load(Table(input), frame.at)
                          : evaluator_.ValueAt(operands_[input], frame);
  }

  Evaluator& evaluator_;
  const std::vector<int>& operands_;
  const std::vector<Leaf>& tables_;
  Frame& frame_;
};

Evaluator::Evaluator(Kernel& k, const Expression& expression, const Setting& setting, Plan& plan,
                     std::vector<BufferRef>& bindings)
    : k_(k), expression_(expression), setting_(setting), inputs_(expression.inputs.size()) {
  std::vector<bool> is_read(expression.inputs.size() + expression.nodes.size());
  std::vector<bool> is_moved(is_read.size());
  for (const Expression::Node& node : expression.nodes) {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (node.formula.access[i] != Access::kNever) is_read[node.operands[i]] = true;
      if (node.formula.jumps) is_moved[node.operands[i]] = true;
    }
    std::vector<Leaf>& tables = tables_.emplace_back();
    for (const HostTensor& table : node.formula.tables)
      tables.push_back(ConstantLeaf(absl::StrCat("n", tables_.size() - 1, "_table", tables.size()), table,
                                    plan, bindings));
  }
  const std::vector<bool> in_place = ReadInPlace(expression);
  for (int i = setting.own_inputs ? 1 : 0; i < std::ssize(inputs_); ++i) {
    const Operand& input = expression.inputs[i];
    const std::string name = absl::StrCat("operand", i);
    if (!is_read[i]) continue;
    const bool is_windowed =
        setting.window && in_place[i] && input.device_bytes() > setting.window->max_binding_bytes;
    if (input.constant && !is_windowed) {
      inputs_[i] = ConstantLeaf(name, *input.constant, plan, bindings);
      continue;
    }
    inputs_[i] = {name,
                  input.type,
                  k.Input(name),
                  {},
                  is_windowed,
                  input.device_bytes() >= kStreamBytes && !setting.own_inputs,
                  in_place[i] || !is_moved[i],
                  input.device_bytes() / 4};
    const BufferRef whole = BufferRef::Input(setting.own_inputs ? *setting.own_inputs + i - 1 : i, input);
    bindings.push_back(is_windowed ? whole.Elements(setting.window->start, setting.window->count, input.type)
                                   : whole);
  }
}

Evaluator::Leaf Evaluator::ConstantLeaf(const std::string& name, const HostTensor& tensor, Plan& plan,
                                        std::vector<BufferRef>& bindings) {
  if (tensor.size() <= 1) return {name, tensor.type(), {}, tensor.size() == 0 ? 0 : tensor.GetBits(0)};
  bindings.push_back(plan.AddConstant(tensor));
  return {.name = name, .type = tensor.type(), .memory = k_.Input(name), .words = bindings.back().bytes / 4};
}

Evaluator::Frame Evaluator::NewFrame(const Positions& at) const {
  Frame frame = {at, std::vector<std::optional<U32>>(inputs_.size() + tables_.size())};
  frame.at.first = k_.Constant(at.first);
  return frame;
}

U32 Evaluator::Load(const Leaf& leaf, const Positions& at) {
  const Kernel::Scope scope(k_, "");
  if (leaf.only_element) return k_.Uniform(leaf.name, *leaf.only_element);
  const Positions local =
      leaf.is_windowed ? at.Plus(0 - k_.Size("start", setting_.window->start), kMaxLanes) : at;
  const int per_word = ElementsPerWord(leaf.type);
  if (leaf.is_large && at.stretch && at.stretch->prefetched > 0) {
    for (int word = 0; word < at.stretch->prefetched / per_word + kMaxLanes - 1; word += kMaxLanes)
      leaf.memory.Prefetch(local.first / per_word + word);
  }
  if (leaf.is_large && leaf.is_in_order && at.run >= 8)
    leaf.memory.PrefetchAhead(local.first / per_word, at.run / per_word);
  if (at.first.lanes() >= kMaxLanes && !leaf.is_windowed)
    return LoadScattered(leaf.memory, leaf.type, leaf.words, leaf.name, at);
  return LoadBits(leaf.memory, leaf.type, local);
}

U32 Evaluator::ValueAt(int value, Frame& frame) {
  if (frame.values[value]) return *frame.values[value];
  const int index = value - static_cast<int>(inputs_.size());
  if (index < 0) return frame.values[value].emplace(Load(inputs_[value], frame.at));
  const Expression::Node& node = expression_.nodes[index];
  const Kernel::Scope scope(k_, absl::StrCat("n", index, "_"));
  NodeSite site(*this, index, frame);
  const AnyValue result = node.formula.body(site);
  // GLSL compilers need the settling as a fence between two conversions.
  if (node.def.type == DataType::kFloat32 && result.type.scalar == Scalar::kF32 &&
      k_.target().language == Language::kOpenCl && OnlyFeedsArithmetic(expression_, value))
    return frame.values[value].emplace(Bitcast<U32>(F32(result)));
  const bool is_bits = result.type.scalar == Scalar::kU32;
  return frame.values[value].emplace(is_bits ? k_.Constant(U32(result))
                                             : ToFields(Settled(result, node.def.type), node.def.type));
}

std::vector<U32> Evaluator::Evaluate(const Positions& at, std::optional<U32> given) {
  Frame frame = NewFrame(at);
  if (given) frame.values[0] = given;
  std::vector<U32> results;
  results.reserve(expression_.outputs.size());
  for (const int output : expression_.outputs)
    results.push_back(ValueAt(output, frame).Broadcast(at.lanes()));
  return results;
}

std::vector<bool> ReadInPlace(const Expression& expression) {
  std::vector<bool> in_place(expression.inputs.size() + expression.nodes.size(), true);
  for (int64_t index = std::ssize(expression.nodes) - 1; index >= 0; --index) {
    const Expression::Node& node = expression.nodes[index];
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Access access = node.formula.access[i];
      if (access != Access::kNever &&
          (access != Access::kInPlace || !in_place[expression.inputs.size() + index]))
        in_place[node.operands[i]] = false;
    }
  }
  return in_place;
}

GPUOperation TakingEpilogues(GPUOperation operation, const PlanWithEpilogue& plan, int bindings,
                             int least_bits) {
  operation.plan = std::bind_front(plan, nullptr, operation.outputs[0]);
  const auto with_epilogue = [operation, plan](const Expression& epilogue) {
    GPUOperation fused = operation;
    const TensorDef& output = epilogue.DefOf(epilogue.outputs[0]);
    fused.least_bytes += output.bytes() - operation.outputs[0].bytes();
    fused.outputs = {output};
    for (size_t i = 1; i < epilogue.inputs.size(); ++i) {
      fused.definition.inputs.push_back(epilogue.inputs[i]);
      fused.least_bytes += epilogue.inputs[i].bytes();
    }
    for (const Expression::Node& node : epilogue.nodes) absl::StrAppend(&fused.name, " ", node.formula.name);
    fused.plan = [plan, epilogue, output](const DeviceInfo& device, const Launch& launch, Plan& steps) {
      return plan(&epilogue, output, device, launch, steps);
    };
    return fused;
  };
  operation.fusion = std::make_shared<const Fusion>(Fusion{nullptr, with_epilogue, bindings, least_bits});
  return operation;
}

}  // namespace rung
