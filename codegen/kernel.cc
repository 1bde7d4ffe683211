#include <rung/codegen/kernel.h>

#include <rung/codegen/checker.h>

#include <algorithm>

namespace rung {
namespace {

constexpr Type kIndex = {Scalar::kU32, 1};

uint32_t Find(const std::vector<UniformDecl>& uniforms, const std::string& name) {
  return std::find_if(uniforms.begin(), uniforms.end(),
                      [&](const UniformDecl& u) { return u.name == name; }) -
         uniforms.begin();
}

// `loop` is the last block of `code`.
void HoistInvariants(int loop, KernelCode& code) {
  const std::vector<Instruction> body(code.instructions.begin() + loop, code.instructions.end());
  code.instructions.resize(loop);
  std::vector<int> new_id(body.size(), AnyValue::kInvalid);
  const auto append = [&](size_t i) {
    Instruction moved = body[i];
    for (int& operand : moved.operands) operand = operand < loop ? operand : new_id[operand - loop];
    new_id[i] = code.Append(std::move(moved));
  };
  int depth = 0;
  for (size_t i = 0; i < body.size(); ++i) {
    const Op op = body[i].op;
    depth += (op == Op::kIf || op == Op::kFor) - (op == Op::kEnd);
    const bool may_change =
        op == Op::kRead ||
        (IsMemoryAccess(op) && code.memories[body[i].literals[0]].kind != MemoryDecl::Kind::kInput);
    const auto is_outside = [&](int operand) { return operand < loop || new_id[operand - loop] >= 0; };
    if (depth == 1 && !HasEffect(op) && !may_change &&
        std::all_of(body[i].operands.begin(), body[i].operands.end(), is_outside))
      append(i);
  }
  for (size_t i = 0; i < body.size(); ++i) {
    if (new_id[i] < 0) append(i);
  }
}

// Whether some statement needs each instruction.
std::vector<bool> FindNeeded(const KernelCode& code) {
  std::vector<bool> is_needed(code.instructions.size());
  for (size_t id = is_needed.size(); id-- > 0;) {
    if (HasEffect(code.instructions[id].op)) is_needed[id] = true;
    if (!is_needed[id]) continue;
    for (const int operand : code.instructions[id].operands) is_needed[operand] = true;
  }
  return is_needed;
}

// Keeps the uniforms that are used, since room for them is scarce, in the order of their names: C++ leaves
// open the order in which one expression asks for two, and the source must not depend on it.
void SettleUniforms(KernelCode& code) {
  const std::vector<bool> is_needed = FindNeeded(code);
  std::vector<bool> is_used(code.uniforms.size());
  for (size_t id = 0; id < is_needed.size(); ++id) {
    Instruction& instruction = code.instructions[id];
    if (instruction.op != Op::kUniform) continue;
    if (!is_needed[id]) instruction.literals[0] = 0;
    is_used[instruction.literals[0]] = true;
  }
  const std::vector<UniformDecl> asked = code.uniforms;
  code.uniforms.resize(1);
  for (size_t i = 1; i < asked.size(); ++i) {
    if (is_used[i]) code.uniforms.push_back(asked[i]);
  }
  std::sort(code.uniforms.begin() + 1, code.uniforms.end(),
            [](const UniformDecl& a, const UniformDecl& b) { return a.name < b.name; });
  for (Instruction& instruction : code.instructions) {
    if (instruction.op == Op::kUniform)
      instruction.literals[0] = Find(code.uniforms, asked[instruction.literals[0]].name);
  }
}

}  // namespace

Kernel::Kernel(std::string name, const Target& target, int group_size)
    : target_(target), code_{.name = std::move(name), .group_size = group_size} {}

Memory Kernel::Input(std::string name) { return AddMemory({std::move(name), MemoryDecl::Kind::kInput}); }

Memory Kernel::Output(std::string name) { return AddMemory({std::move(name), MemoryDecl::Kind::kOutput}); }

Memory Kernel::Shared(std::string name, int count, int lanes) {
  return AddMemory({std::move(name), MemoryDecl::Kind::kShared, count, lanes});
}

Memory Kernel::AddMemory(MemoryDecl memory) {
  code_.memories.push_back(std::move(memory));
  return {this, static_cast<uint32_t>(code_.memories.size() - 1)};
}

AnyValue Kernel::Uniform(const std::string& name, Scalar scalar, uint32_t bits) {
  std::vector<UniformDecl>& uniforms = code_.uniforms;
  const uint32_t index = Find(uniforms, prefix_ + name);
  if (index == uniforms.size()) uniforms.push_back({prefix_ + name, scalar, bits});
  if (uniforms[index].scalar != scalar || uniforms[index].bits != bits) {
    status_.Update(Invalid("uniform '", name, "' is given two values"));
  }
  return Append(Op::kUniform, {scalar, 1}, {}, {index});
}

U32 Kernel::Size(const std::string& name, int64_t value) {
  if (value < 0 || value > UINT32_MAX)
    status_.Update(OverLimit(name, " is ", value, ", which 32 bits cannot hold"));
  return Uniform(name, static_cast<uint32_t>(value));
}

U32 Kernel::Ramp(int lanes, uint32_t first, uint32_t step) {
  std::vector<uint32_t> values(lanes);
  for (int lane = 0; lane < lanes; ++lane) values[lane] = first + lane * step;
  return U32(Append(Op::kConstant, {Scalar::kU32, lanes}, {}, values));
}

U32 Kernel::LocalIndex() { return U32(Append(Op::kLocalIndex, kIndex)); }

U32 Kernel::GroupIndex() {
  const U32 in_this_part(Append(Op::kGroupIndex, kIndex));
  return in_this_part + U32(Append(Op::kUniform, kIndex, {}, {0}));
}

U32 Kernel::GlobalIndex() {
  const U32 first = GroupIndex() * group_size();
  return first + LocalIndex();
}

void Kernel::If(Bool condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  Append(Op::kIf, {}, {condition.any()});
  then();
  if (otherwise) {
    Append(Op::kElse, {});
    otherwise();
  }
  Append(Op::kEnd, {});
}

void Kernel::For(U32 begin, U32 end, U32 step, const std::function<void(U32)>& body) {
  body(U32(Append(Op::kFor, kIndex, {begin.any(), end.any(), step.any()})));
  Append(Op::kEnd, {});
}

void Kernel::For(U32 begin, U32 end, const Variable<uint32_t>& step, const std::function<void(U32)>& body) {
  For(begin, end, U32(step.declaration_), body);
}

void Kernel::ForAtLeastOnce(U32 begin, U32 end, const std::function<void(U32)>& body) {
  int loop = 0;
  For(begin, end, 1, [&](U32 counter) {
    loop = counter.any().id;
    body(counter);
  });
  HoistInvariants(loop, code_);
}

void Kernel::Barrier() { Append(Op::kBarrier, {}); }

absl::StatusOr<KernelCode> Kernel::Finish() {
  status_.Update(Check(code_, target_.limits));
  RUNG_RETURN_IF_ERROR(WithContext(absl::StrCat("kernel ", code_.name), status_));
  SettleUniforms(code_);
  return std::move(code_);
}

AnyValue Kernel::Append(Op op, Type type, const std::vector<AnyValue>& operands,
                        std::vector<uint32_t> literals) {
  if (type.lanes > WidestLanes(features())) status_.Update(Invalid("a value has ", type.lanes, " lanes"));
  Instruction instruction{op, type, {}, std::move(literals)};
  for (const AnyValue& operand : operands) instruction.operands.push_back(IdOf(operand));
  return {this, code_.Append(std::move(instruction)), type};
}

AnyValue Kernel::BeforeBitcast(const AnyValue& value) {
  if (value.id < 0 || code_.instructions[value.id].op != Op::kBitcast) return value;
  const int original = code_.instructions[value.id].operands[0];
  return original < 0 ? value : AnyValue{this, original, code_.instructions[original].type};
}

int Kernel::IdOf(const AnyValue& value) {
  if (value.id == AnyValue::kLiteral) {
    return code_.Append({Op::kConstant, value.type, {}, std::vector(value.type.lanes, value.literal_bits)});
  }
  return value.kernel == this ? value.id : AnyValue::kInvalid;
}

}  // namespace rung
