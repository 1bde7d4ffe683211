#include <rung/codegen/value.h>

#include <rung/codegen/kernel.h>

#include <algorithm>

namespace rung {
namespace {

// An operation on literals alone belongs to no kernel; the checker reports any use of its result.
template <typename Values>
Kernel* FindKernel(const Values& values) {
  const auto found = std::find_if(values.begin(), values.end(), [](const AnyValue& v) { return v.kernel; });
  return found == values.end() ? nullptr : found->kernel;
}

// These are spelled with functions, which exist for OpenCL's own widths only.
bool IsNeverWide(Op op) {
  return op == Op::kSquareRoot || op == Op::kFusedMultiplyAdd || op == Op::kMultiplyHigh ||
         op == Op::kHalfToFloat || op == Op::kFloatToHalf;
}

}  // namespace

AnyValue Lanewise(Op op, Scalar result, std::initializer_list<AnyValue> operands) {
  Kernel* kernel = FindKernel(operands);
  if (kernel == nullptr) return {};
  // Generic code often scales by 1 or casts back and forth, which would only clutter the source.
  const AnyValue& first = *operands.begin();
  const AnyValue& last = *(operands.end() - 1);
  const bool by_one =
      last.id == AnyValue::kLiteral && last.literal_bits == 1 && last.type == Type{Scalar::kU32, 1};
  if (by_one && (op == Op::kMultiply || op == Op::kDivide)) return first;
  if (op == Op::kBitcast) {
    const AnyValue original = kernel->BeforeBitcast(first);
    if (original.type.scalar == result) return original;
  }
  int lanes = 1;
  for (const AnyValue& operand : operands) lanes = std::max(lanes, operand.type.lanes);
  const int width = IsNeverWide(op) ? std::min(lanes, RegisterLanes(kernel->features())) : lanes;
  std::vector<AnyValue> parts;
  for (int lane = 0; lane < lanes; lane += width) {
    std::vector<AnyValue> pieces;
    for (const AnyValue& operand : operands) {
      const bool is_cut = width < lanes && operand.type.lanes > 1;
      pieces.push_back(is_cut ? Slice(operand, lane, width, 1) : Broadcast(operand, width));
    }
    parts.push_back(kernel->Append(op, {result, width}, pieces));
  }
  return Concat(parts);
}

AnyValue Shuffle(const AnyValue& value, const std::vector<uint32_t>& lanes) {
  if (value.kernel == nullptr) return {};
  return value.kernel->Append(Op::kShuffle, {value.type.scalar, static_cast<int>(lanes.size())}, {value},
                              lanes);
}

AnyValue Concat(const std::vector<AnyValue>& parts) {
  if (parts.size() == 1) return parts[0];
  Kernel* kernel = FindKernel(parts);
  if (kernel == nullptr) return {};
  int lanes = 0;
  for (const AnyValue& part : parts) lanes += part.type.lanes;
  return kernel->Append(Op::kConcat, {parts[0].type.scalar, lanes}, parts);
}

AnyValue Broadcast(const AnyValue& value, int lanes) {
  if (value.type.lanes != 1 || lanes == 1) return value;
  if (value.id == AnyValue::kLiteral)
    return {nullptr, value.id, {value.type.scalar, lanes}, value.literal_bits};
  // OpenCL's scalar true is 1 and its vector true is -1, so a condition is widened as a number.
  if (value.type.scalar == Scalar::kBool)
    return (Select(Bool(value), U32(1), U32(0)).Broadcast(lanes) != 0).any();
  return Slice(value, 0, lanes, 0);
}

AnyValue Slice(const AnyValue& value, int first, int count, int stride) {
  if (first == 0 && count == value.type.lanes && (stride == 1 || count == 1)) return value;
  std::vector<uint32_t> lanes(count);
  for (int i = 0; i < count; ++i) lanes[i] = first + i * stride;
  return Shuffle(value, lanes);
}

}  // namespace rung
