#include <rung/codegen/arguments.h>

#include <algorithm>

namespace rung {

KernelCode MergeArguments(const KernelCode& code, const std::vector<int>& merged, int kept_uniforms) {
  KernelCode result{.name = code.name, .group_size = code.group_size, .uniforms = code.uniforms};
  result.uniforms.resize(kept_uniforms);
  const auto slot_of = [&](uint32_t memory) -> size_t {
    return std::find(merged.begin(), merged.end(), memory) - merged.begin();
  };
  const auto block = static_cast<uint32_t>(code.memories.size() - merged.size());
  std::vector<uint32_t> new_memory(code.memories.size(), block);
  for (uint32_t memory = 0; memory < code.memories.size(); ++memory) {
    if (slot_of(memory) < merged.size()) continue;
    new_memory[memory] = result.memories.size();
    result.memories.push_back(code.memories[memory]);
  }
  result.memories.push_back({"merged_arguments", MemoryDecl::Kind::kInput});
  const auto header_word = [&](size_t word) {
    return result.Append({Op::kLoad, {Scalar::kU32, 1}, {result.AppendIndexConstant(word)}, {block}});
  };

  std::vector<int> new_id;
  for (Instruction instruction : code.instructions) {
    for (int& operand : instruction.operands) operand = new_id[operand];
    if (instruction.op == Op::kUniform && instruction.literals[0] >= result.uniforms.size()) {
      const int word = header_word(instruction.literals[0] - kept_uniforms);
      const bool is_word = instruction.type.scalar == Scalar::kU32;
      new_id.push_back(is_word ? word : result.Append({Op::kBitcast, instruction.type, {word}}));
      continue;
    }
    if (IsMemoryAccess(instruction.op)) {
      if (const size_t slot = slot_of(instruction.literals[0]); slot < merged.size()) {
        const int first_word = header_word(code.uniforms.size() - kept_uniforms + slot);
        const int unit = result.AppendIndexConstant(instruction.op == Op::kLoad ? instruction.type.lanes : 1);
        const int first = result.AppendIndexArithmetic(Op::kDivide, first_word, unit);
        instruction.operands[0] = result.AppendIndexArithmetic(Op::kAdd, first, instruction.operands[0]);
      }
      instruction.literals[0] = new_memory[instruction.literals[0]];
    }
    new_id.push_back(result.Append(std::move(instruction)));
  }
  return result;
}

}  // namespace rung
