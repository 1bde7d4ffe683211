#include <rung/codegen/checker.h>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <bit>
#include <set>

namespace rung {
namespace {

bool IsWidth(int lanes) { return lanes <= kWideLanes && std::has_single_bit(static_cast<unsigned>(lanes)); }

// Names are pasted into source, so they must be nothing but names. GLSL reserves double underscores.
absl::Status CheckName(const std::string& name) {
  const bool plain =
      std::all_of(name.begin(), name.end(), [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  if (plain && absl::ascii_isalpha(name[0]) && !absl::StrContains(name + "_", "__")) return absl::OkStatus();
  return Invalid("'", absl::CEscape(name), "' is not a valid name");
}

absl::Status CheckDeclarations(const KernelCode& code, const KernelLimits& limits) {
  RUNG_RETURN_IF_ERROR(CheckName(code.name));
  for (const UniformDecl& uniform : code.uniforms) RUNG_RETURN_IF_ERROR(CheckName(uniform.name));
  std::set<std::string> names;
  int64_t shared_bytes = 0;
  for (const MemoryDecl& memory : code.memories) {
    RUNG_RETURN_IF_ERROR(CheckName(memory.name));
    if (!names.insert(memory.name).second) return Invalid("two arrays are named '", memory.name, "'");
    if (memory.is_buffer()) continue;
    if (memory.count < 1 || !IsWidth(memory.lanes))
      return Invalid("shared array '", memory.name, "' has a bad size");
    shared_bytes += int64_t{4} * memory.count * memory.lanes;
  }
  if (code.group_size < 1 || code.group_size > limits.group_size) {
    return OverLimit("a group of ", code.group_size, " is outside the limits of 1 and ", limits.group_size);
  }
  if (shared_bytes > limits.shared_bytes) {
    return OverLimit(shared_bytes, " bytes of shared memory are over the limit of ", limits.shared_bytes);
  }
  return absl::OkStatus();
}

absl::Status CheckWidths(const KernelCode& code, const Instruction& instruction) {
  const Op op = instruction.op;
  const int lanes = instruction.type.lanes;
  const auto width = [&](size_t operand) {
    return code.instructions[instruction.operands[operand]].type.lanes;
  };
  if ((!HasEffect(op) || op == Op::kDeclare) && !IsWidth(lanes))
    return Invalid("a value has ", lanes, " lanes");
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (IsLanewise(op) && width(i) != lanes)
      return Invalid("operands have ", width(i), " and ", lanes, " lanes");
    const bool needs_scalar = op == Op::kIf || op == Op::kFor || (IsMemoryAccess(op) && i == 0);
    if (needs_scalar && width(i) != 1) return Invalid("a condition, bound or index has ", width(i), " lanes");
  }
  if (op == Op::kWrite && width(0) != width(1)) {
    return Invalid("a variable of ", width(0), " lanes is set to a value of ", width(1));
  }
  if (op == Op::kShuffle) {
    for (const int64_t lane : instruction.literals) {
      if (lane >= width(0)) return Invalid("lane ", lane, " is taken from a value of ", width(0));
    }
  }
  if (IsMemoryAccess(op)) {
    const MemoryDecl& memory = code.memories[instruction.literals[0]];
    if (IsStore(op) && memory.kind == MemoryDecl::Kind::kInput) {
      return Invalid("input '", memory.name, "' is stored to");
    }
    const bool is_aligned =
        op == Op::kLoad || op == Op::kStore || op == Op::kLoadMatrix || op == Op::kStoreMatrix;
    if (!memory.is_buffer() && (!is_aligned || memory.lanes != (IsStore(op) ? width(1) : lanes))) {
      return Invalid("shared array '", memory.name, "' is accessed at another width than its own");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Check(const KernelCode& code, const KernelLimits& limits) {
  RUNG_RETURN_IF_ERROR(CheckDeclarations(code, limits));
  struct Block {
    int start;
    // Whether some invocations of a group may enter it while others do not.
    bool divergent;
  };
  std::vector<Block> blocks = {{0, false}};
  std::vector<bool> in_scope(code.instructions.size());
  std::vector<bool> varies(code.instructions.size());
  for (int id = 0; id < static_cast<int>(code.instructions.size()); ++id) {
    const Instruction& instruction = code.instructions[id];
    const Op op = instruction.op;
    varies[id] = op == Op::kLocalIndex || op == Op::kSubgroupIndex || op == Op::kRead || op == Op::kDeclare;
    for (const int operand : instruction.operands) {
      if (operand < 0) return Invalid("a value is unset, of another kernel, or computed from literals alone");
      if (!in_scope[operand]) return Invalid("a value is used outside the block that computes it");
      varies[id] = varies[id] || varies[operand];
    }
    RUNG_RETURN_IF_ERROR(CheckWidths(code, instruction));
    in_scope[id] = true;
    if (op == Op::kBarrier && blocks.back().divergent)
      return Invalid("a barrier may be skipped by part of its group");
    if (op == Op::kIf || op == Op::kFor) blocks.push_back({id, blocks.back().divergent || varies[id]});
    if (op == Op::kElse || op == Op::kEnd)
      std::fill(in_scope.begin() + blocks.back().start, in_scope.begin() + id, false);
    if (op == Op::kEnd) blocks.pop_back();
  }
  return absl::OkStatus();
}

}  // namespace rung
