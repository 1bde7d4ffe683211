#include <rung/codegen/split_lanes.h>

#include <algorithm>

namespace rung {
namespace {

constexpr int kWidth = 4;

class Splitter {
 public:
  explicit Splitter(const KernelCode& code) : code_(code), result_(code) { result_.instructions.clear(); }

  KernelCode Run() {
    for (MemoryDecl& memory : result_.memories) {
      memory.count *= PartsOf(memory.lanes);
      memory.lanes = std::min(memory.lanes, kWidth);
    }
    for (const Instruction& instruction : code_.instructions) {
      const bool assigns = instruction.op == Op::kStore || instruction.op == Op::kWrite;
      const int count = PartsOf(assigns ? LanesOf(instruction.operands[1]) : instruction.type.lanes);
      std::vector<int> parts(count);
      for (int part = 0; part < count; ++part) parts[part] = AppendPart(instruction, part, count);
      parts_.push_back(std::move(parts));
    }
    return std::move(result_);
  }

 private:
  struct Lane {
    int value;
    uint32_t lane;
  };

  static int PartsOf(int lanes) { return std::max(lanes / kWidth, 1); }
  int LanesOf(int id) const { return code_.instructions[id].type.lanes; }

  int AppendPart(const Instruction& whole, int part, int count) {
    Instruction piece = whole;
    piece.type.lanes = std::min(whole.type.lanes, kWidth);
    if (whole.op == Op::kShuffle || whole.op == Op::kConcat) {
      std::vector<Lane> lanes(piece.type.lanes);
      for (int i = 0; i < piece.type.lanes; ++i) lanes[i] = SourceOf(whole, part * kWidth + i);
      return Assemble(piece.type, lanes);
    }
    for (int& operand : piece.operands) operand = parts_[operand][parts_[operand].size() == 1 ? 0 : part];
    if (whole.op == Op::kConstant) {
      const auto first = whole.literals.begin() + part * kWidth;
      piece.literals.assign(first, first + piece.type.lanes);
    }
    if (IsMemoryAccess(whole.op) && count > 1) {
      const int first =
          result_.AppendIndexArithmetic(Op::kMultiply, piece.operands[0], result_.AppendIndexConstant(count));
      piece.operands[0] = result_.AppendIndexArithmetic(Op::kAdd, first, result_.AppendIndexConstant(part));
    }
    return result_.Append(std::move(piece));
  }

  // Where a lane of a shuffle or a concatenation comes from, in the split kernel.
  Lane SourceOf(const Instruction& whole, int lane) const {
    auto operand = whole.operands.begin();
    if (whole.op == Op::kShuffle) lane = static_cast<int>(whole.literals[lane]);
    while (lane >= LanesOf(*operand)) lane -= LanesOf(*operand++);
    return {parts_[*operand][lane / kWidth], static_cast<uint32_t>(lane % kWidth)};
  }

  int Assemble(Type type, const std::vector<Lane>& lanes) {
    if (std::any_of(lanes.begin(), lanes.end(),
                    [&](const Lane& lane) { return lane.value != lanes[0].value; })) {
      Instruction concat{Op::kConcat, type};
      for (const Lane& lane : lanes) concat.operands.push_back(Assemble({type.scalar, 1}, {lane}));
      return result_.Append(std::move(concat));
    }
    Instruction shuffle{Op::kShuffle, type, {lanes[0].value}};
    bool is_identity = result_.instructions[lanes[0].value].type == type;
    for (const Lane& lane : lanes) {
      is_identity = is_identity && lane.lane == shuffle.literals.size();
      shuffle.literals.push_back(lane.lane);
    }
    return is_identity ? lanes[0].value : result_.Append(std::move(shuffle));
  }

  const KernelCode& code_;
  KernelCode result_;
  // For each instruction of `code_`, those of `result_` that hold its lanes.
  std::vector<std::vector<int>> parts_;
};

}  // namespace

KernelCode SplitLanes(const KernelCode& code) { return Splitter(code).Run(); }

}  // namespace rung
