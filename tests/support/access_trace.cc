#include "access_trace.h"

#include <map>
#include <optional>
#include <set>

namespace rung::test {
namespace {

constexpr int kWave = 32;
// Memory is fetched in sectors of 32 bytes.
constexpr int kSectorWords = 8;

// Empty if it depends on floats or on memory.
using Lanes = std::vector<uint32_t>;

struct Access {
  int words = 0;
  int lanes = 0;
  double bytes = 0;
  bool is_known = true;
  std::set<int64_t> addresses;
};

std::optional<uint32_t> Compute(Op op, bool is_signed, uint32_t a, uint32_t b, uint32_t c) {
  const int64_t x = is_signed ? int64_t{static_cast<int32_t>(a)} : a;
  const int64_t y = is_signed ? int64_t{static_cast<int32_t>(b)} : b;
  // clang-format off
  switch (op) {
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kMultiplyHigh: return static_cast<uint64_t>(x) * static_cast<uint64_t>(y) >> 32;
    case Op::kDivide: return y == 0 ? 0 : x / y;
    case Op::kMin: return std::min(x, y);
    case Op::kMax: return std::max(x, y);
    case Op::kAnd: case Op::kBoth: return a & b;
    case Op::kOr: case Op::kEither: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kShiftLeft: return a << b % 32;
    case Op::kShiftRight: return x >> b % 32;
    case Op::kLess: return x < y;
    case Op::kLessEqual: return x <= y;
    case Op::kEqual: return a == b;
    case Op::kNotEqual: return a != b;
    case Op::kNot: return a == 0;
    case Op::kSelect: return a != 0 ? b : c;
    case Op::kConvert: case Op::kBitcast: return a;
    default: return std::nullopt;
  }
  // clang-format on
}

class Invocation {
 public:
  Invocation(const KernelCode& code, uint32_t group, uint32_t local)
      : code_(code), group_(group), local_(local), values_(code.instructions.size()) {}

  void Trace(bool stores, std::map<int, Access>& accesses) {
    // For each open block, how often it runs.
    std::vector<double> turns = {1};
    for (int id = 0; id < std::ssize(values_); ++id) {
      const Instruction& instruction = code_.instructions[id];
      const auto operand = [&](int i) -> const Lanes& { return values_[instruction.operands[i]]; };
      values_[id] = Evaluate(instruction);
      if (instruction.op == Op::kIf) {
        turns.push_back(operand(0) == Lanes{0} ? 0 : turns.back());
      } else if (instruction.op == Op::kElse) {
        turns.back() = turns[turns.size() - 2] - turns.back();
      } else if (instruction.op == Op::kFor) {
        const bool is_known = !operand(0).empty() && !operand(1).empty() && !operand(2).empty();
        const int64_t length = is_known ? std::max<int64_t>(int64_t{operand(1)[0]} - operand(0)[0], 0) : 1;
        turns.push_back(turns.back() * static_cast<double>(is_known ? CeilDiv(length, operand(2)[0]) : 1));
      } else if (instruction.op == Op::kEnd) {
        turns.pop_back();
      } else if (instruction.op == Op::kWrite && turns.back() > 0) {
        values_[instruction.operands[0]] = operand(1);
      } else if (IsMemoryAccess(instruction.op) && IsStore(instruction.op) == stores && turns.back() > 0 &&
                 code_.memories[instruction.literals[0]].is_buffer()) {
        Access& access = accesses[id];
        access.words = (stores ? code_.instructions[instruction.operands[1]] : instruction).type.lanes;
        ++access.lanes;
        access.bytes += 4 * access.words * turns.back();
        access.is_known = access.is_known && !operand(0).empty();
        const bool has_offset = !stores && instruction.operands.size() > 1 && !operand(1).empty();
        const int64_t offset = has_offset ? operand(1)[0] : 0;
        const bool counts_vectors = instruction.op == Op::kLoad || instruction.op == Op::kStore;
        if (access.is_known)
          access.addresses.insert((operand(0)[0] + offset) * (counts_vectors ? access.words : 1));
      }
    }
  }

 private:
  Lanes Evaluate(const Instruction& instruction) const {
    const Op op = instruction.op;
    if (instruction.type.scalar == Scalar::kF32) return {};
    if (op == Op::kConstant) return instruction.literals;
    if (op == Op::kUniform) return {code_.uniforms[instruction.literals[0]].bits};
    if (op == Op::kLocalIndex) return {local_};
    if (op == Op::kGroupIndex) return {group_};
    if (op == Op::kSubgroupIndex) return {0};
    std::vector<Lanes> in;
    for (const int operand : instruction.operands) {
      if (in.emplace_back(values_[operand]).empty()) return {};
    }
    if (op == Op::kFor || op == Op::kDeclare || op == Op::kRead) return in[0];
    Lanes result;
    if (op == Op::kShuffle) {
      for (const uint32_t lane : instruction.literals) result.push_back(in[0][lane]);
    } else if (op == Op::kConcat) {
      for (const Lanes& part : in) result.insert(result.end(), part.begin(), part.end());
    } else if (IsLanewise(op)) {
      const bool is_signed = code_.instructions[instruction.operands[0]].type.scalar == Scalar::kI32;
      in.resize(3, in[0]);
      for (size_t i = 0; i < in[0].size(); ++i) {
        const std::optional<uint32_t> lane = Compute(op, is_signed, in[0][i], in[1][i], in[2][i]);
        if (!lane) return {};
        result.push_back(*lane);
      }
    }
    return result;
  }

  const KernelCode& code_;
  uint32_t group_;
  uint32_t local_;
  std::vector<Lanes> values_;
};

bool IsCoalesced(const Access& access) {
  std::set<int64_t> sectors;
  for (const int64_t address : access.addresses) {
    for (int word = 0; word < access.words; ++word) sectors.insert((address + word) / kSectorWords);
  }
  // Lanes that ask for the same address share it. A stretch may begin and end within a sector.
  return access.is_known &&
         4 * kSectorWords * std::ssize(sectors) <= 5 * access.words * access.lanes + 4 * kSectorWords;
}

}  // namespace

AccessShares TraceAccesses(const Plan::Step& step, Direction direction) {
  std::map<int, Access> accesses;
  for (int local = 0; local < kWave; ++local)
    Invocation(step.code, step.groups / 3, local).Trace(direction == Direction::kStores, accesses);
  double total = 0;
  AccessShares bytes;
  for (const auto& [id, access] : accesses) {
    total += access.bytes;
    bytes.wide += access.words >= 4 ? access.bytes : 0;
    bytes.coalesced += IsCoalesced(access) ? access.bytes : 0;
  }
  return total > 0 ? AccessShares{bytes.wide / total, bytes.coalesced / total} : AccessShares{};
}

}  // namespace rung::test
