#include <rung/codegen/printer.h>

#include <rung/codegen/dialect.h>
#include <rung/codegen/split_lanes.h>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

namespace rung {
namespace {

// A longer expression gets a name.
constexpr size_t kInlineLength = 48;

std::string FloatLiteral(Language language, uint32_t bits) {
  const auto value = std::bit_cast<float>(bits);
  if (!std::isfinite(value)) {
    return absl::StrCat(language == Language::kGlsl ? "uintBitsToFloat" : "as_float", "(0x", absl::Hex(bits),
                        "u)");
  }
  char digits[32];
  const std::string text(digits,
                         std::to_chars(digits, std::end(digits), value, std::chars_format::general, 9).ptr);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string Literal(Language language, Scalar scalar, uint32_t bits) {
  if (scalar == Scalar::kF32) return FloatLiteral(language, bits);
  if (scalar == Scalar::kU32)
    return bits < 4096 ? absl::StrCat(bits, "u") : absl::StrCat("0x", absl::Hex(bits), "u");
  return bits == 0x80000000 ? "-2147483647 - 1" : absl::StrCat(static_cast<int32_t>(bits));
}

// Whether `text` binds as tightly as a name: it has no prefix operator or cast, and no operator outside
// brackets.
bool IsPrimary(const std::string& text) {
  int depth = 0;
  for (const char c : text) {
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (c == ' ' && depth == 0) return false;
  }
  return text.find_first_of("-!*") != 0 && (text[0] != '(' || text[1] == '(');
}

// Whether `field` is a whole argument, index or assigned value in `pattern`, and so never needs brackets.
bool StandsAlone(const std::string& pattern, const std::string& field) {
  const size_t at = pattern.find(field);
  const std::string before = pattern.substr(0, at);
  const char after = pattern[at + field.size()];
  return (before.ends_with('(') || before.ends_with('[') || before.ends_with(", ") ||
          before.ends_with(" = ")) &&
         (after == ')' || after == ']' || after == ',' || after == '\0');
}

bool ReadsState(Op op) { return op == Op::kRead || IsLoad(op); }

// Values are printed on demand, from the statements that need them, in operand order. So unused values
// vanish, and the order in which a C++ compiler built the operands leaves no trace.
class Printer {
 public:
  Printer(const KernelCode& code, const Target& target)
      : code_(code), target_(target), widths_(code.memories.size()), values_(code.instructions.size()) {}

  std::string Run() {
    Survey();
    std::vector<int> reads;
    for (int id = 0; id < Count(); ++id) {
      if (ReadsState(At(id).op) && values_[id].uses > 0) reads.push_back(id);
      if (!HasEffect(At(id).op)) continue;
      // A read stays before the next statement, which may change what it reads. That also lets a task start
      // several loads before it needs the first.
      std::sort(reads.begin(), reads.end(), [&](int a, int b) { return values_[a].rank < values_[b].rank; });
      for (const int read : reads) Operand(read);
      reads.clear();
      Statement(id);
    }
    return absl::StrCat(Opening(target_, code_, widths_, helpers_), blocks_[0], "}\n");
  }

 private:
  struct ValueState {
    // How many blocks enclose it.
    int depth = 0;
    int uses = 0;
    // The order in which statements first need it.
    int rank = 0;
    // Empty until it has been printed as a local.
    std::string name;
  };

  int Count() const { return static_cast<int>(code_.instructions.size()); }
  const Instruction& At(int id) const { return code_.instructions[id]; }

  void Survey() {
    int depth = 0;
    for (int id = 0; id < Count(); ++id) {
      if (At(id).op == Op::kEnd) --depth;
      values_[id].depth = depth;
      if (At(id).op == Op::kIf || At(id).op == Op::kFor) ++depth;
      if (HasEffect(At(id).op)) CountUses(id);
    }
  }

  void CountUses(int user) {
    for (const int id : At(user).operands) {
      ValueState& value = values_[id];
      if (value.uses == 0 && !HasEffect(At(id).op)) {
        value.rank = ranks_++;
        CountUses(id);
      }
      // A use that may run many times counts twice, so that the value is named where it was computed.
      value.uses += value.depth == values_[user].depth && At(user).op != Op::kFor ? 1 : 2;
    }
  }

  void Line(int depth, const std::string& text) {
    absl::StrAppend(&blocks_[depth], Indent(depth), text, "\n");
  }
  static std::string Indent(int depth) { return std::string(2 * depth + 2, ' '); }

  void Statement(int id) {
    const Instruction& instruction = At(id);
    const int depth = values_[id].depth;
    switch (instruction.op) {
      case Op::kDeclare:
        Name(id, "var", Expression(id));
        return;
      case Op::kIf:
        blocks_.push_back(absl::StrCat(Indent(depth), "if (", Expression(id), ") {\n"));
        return;
      case Op::kFor: {
        const std::vector<std::string> bounds = Operands(instruction);
        const std::string counter = values_[id].name = absl::StrCat("i", names_++);
        blocks_.push_back(absl::StrCat(Indent(depth), "for (uint ", counter, " = ", bounds[0], "; ", counter,
                                       " < ", bounds[1], "; ", counter, " += ", bounds[2], ") {\n"));
        return;
      }
      case Op::kElse:
        absl::StrAppend(&blocks_[depth], Indent(depth - 1), "} else {\n");
        return;
      case Op::kEnd:
        absl::StrAppend(&blocks_[depth], blocks_.back(), Indent(depth), "}\n");
        blocks_.pop_back();
        return;
      default:
        Line(depth, Expression(id) + ";");
    }
  }

  std::vector<std::string> Operands(const Instruction& instruction) {
    std::vector<std::string> operands(instruction.operands.size());
    for (size_t i = 0; i < operands.size(); ++i) operands[i] = Operand(instruction.operands[i]);
    return operands;
  }

  std::string Operand(int id) {
    if (!values_[id].name.empty()) return values_[id].name;
    const Op op = At(id).op;
    const std::string text = Expression(id);
    // Float arithmetic always has a name, as that is where GLSL's `precise` goes.
    const bool rounds = At(id).type.scalar == Scalar::kF32 && op >= Op::kAdd && op <= Op::kFusedMultiplyAdd;
    const bool is_cheap = At(id).operands.empty() || values_[id].uses == 1;
    return is_cheap && !rounds && !ReadsState(op) && text.size() <= kInlineLength ? text
                                                                                  : Name(id, "v", text);
  }

  std::string Name(int id, const char* stem, const std::string& expression) {
    const std::string name = values_[id].name = absl::StrCat(stem, names_++);
    const std::string prefix = LocalPrefix(target_.language, At(id).type, At(id).op == Op::kDeclare);
    Line(values_[id].depth, absl::StrCat(prefix, name, " = ", expression, ";"));
    return name;
  }

  std::string Constant(const Instruction& instruction) const {
    const std::vector<uint32_t>& bits = instruction.literals;
    const bool all_equal = std::count(bits.begin(), bits.end(), bits[0]) == instruction.type.lanes;
    std::vector<std::string> lanes(all_equal ? 1 : bits.size());
    for (size_t i = 0; i < lanes.size(); ++i)
      lanes[i] = Literal(target_.language, instruction.type.scalar, bits[i]);
    return instruction.type.lanes == 1
               ? lanes[0]
               : Construct(target_.language, instruction.type, absl::StrJoin(lanes, ", "));
  }

  std::string Expression(int id) {
    const Instruction& instruction = At(id);
    if (instruction.op == Op::kConstant) return Constant(instruction);
    if (instruction.op == Op::kUniform) return UniformName(code_.uniforms[instruction.literals[0]]);
    const std::vector<std::string> operands = Operands(instruction);
    if (instruction.op == Op::kRead || instruction.op == Op::kDeclare || instruction.op == Op::kIf)
      return operands[0];
    if (instruction.op == Op::kConcat)
      return Construct(target_.language, instruction.type, absl::StrJoin(operands, ", "));
    if (instruction.op == Op::kWrite) return absl::StrJoin(operands, " = ");
    return Substitute(instruction, operands);
  }

  std::string Substitute(const Instruction& instruction, const std::vector<std::string>& operands) {
    const Spelling spelling = Spell(target_, code_, instruction);
    const Type type = IsStore(instruction.op) ? At(instruction.operands[1]).type : instruction.type;
    std::vector<std::pair<std::string, std::string>> fields = {
        {"$T", TypeName(target_.language, type)},
        {"$U", type.scalar == Scalar::kU32 ? "u" : ""},
        {"$I", type.scalar == Scalar::kU32 ? "u" : "i"},
        {"$N", type.lanes == 1 ? "" : absl::StrCat(type.lanes)}};
    if (IsMemoryAccess(instruction.op)) {
      widths_[instruction.literals[0]].insert(type.lanes);
      fields.emplace_back("$M", MemoryName(code_.memories[instruction.literals[0]]));
    }
    const std::string helper = absl::StrReplaceAll(spelling.helper, fields);
    if (helpers_.find(helper) == std::string::npos) absl::StrAppend(&helpers_, helper, "\n");
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string field = absl::StrCat("$", i);
      const bool is_safe = IsPrimary(operands[i]) || StandsAlone(spelling.pattern, field);
      fields.emplace_back(field, is_safe ? operands[i] : absl::StrCat("(", operands[i], ")"));
    }
    return absl::StrReplaceAll(spelling.pattern, fields);
  }

  const KernelCode& code_;
  const Target& target_;
  AccessWidths widths_;
  std::vector<ValueState> values_;
  // The text of each open block. A block joins its parent when it ends, so a value that it needs from an
  // outer block is defined ahead of it.
  std::vector<std::string> blocks_ = {""};
  std::string helpers_;
  int names_ = 0;
  int ranks_ = 0;
};

}  // namespace

std::string Print(const KernelCode& code, const Target& target) {
  if (target.language == Language::kGlsl) return Printer(SplitLanes(code), target).Run();
  return Printer(code, target).Run();
}

}  // namespace rung
