#include <rung/tasks/uniform.h>

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>

namespace rung {

absl::StatusOr<Bounds> OutputBounds(DataType type, std::optional<int32_t> low, std::optional<int32_t> high,
                                    const char* prefix) {
  if (IsFloat(type))
    return Invalid("Tout is ", NameOf(type), "; it must be qint4, qint8, quint8, qint16 or qint32");
  const Bounds bounds = {low.value_or(LowestOf(type)), high.value_or(HighestOf(type))};
  if (LowestOf(type) <= bounds.low && bounds.low <= bounds.high && bounds.high <= HighestOf(type))
    return bounds;
  return Invalid(prefix, "quantization_min_val is ", bounds.low, " and ", prefix, "quantization_max_val is ",
                 bounds.high, "; for ", NameOf(type), " they must be in order, from ", LowestOf(type), " to ",
                 HighestOf(type));
}

absl::Status CheckDeclaredType(const char* name, std::optional<DataType> declared, const TensorDef& input) {
  if (!declared || *declared == input.type) return absl::OkStatus();
  return Invalid(name, " is ", NameOf(*declared), ", but the input is ", NameOf(input.type));
}

I32 ClampTo(Kernel& k, I32 value, Bounds bounds) {
  // A CPU clamps to the ends of a byte for nothing as it packs, if its compiler can see them.
  if ((bounds.low == INT8_MIN && bounds.high == INT8_MAX) || (bounds.low == 0 && bounds.high == UINT8_MAX))
    return Clamp(value, bounds.low, bounds.high);
  return Clamp(value, k.Uniform("low", bounds.low), k.Uniform("high", bounds.high));
}

bool AreSmall(const Operand& zero_points) {
  if (!zero_points.constant) return false;
  for (int64_t i = 0, count = zero_points.shape.elements(); i < count; ++i) {
    if (!IsSmall(zero_points.constant->GetInt(i))) return false;
  }
  return true;
}

Bool IsValidScale(F32 scale) { return Bitcast<U32>(scale) - 1 < 0x7f7fffff; }

F32 ScaleOrNan(F32 scale) { return Select(IsValidScale(scale), scale, kNan); }

I32 Centered(I32 quantized, DataType type, I32 zero_point, bool zero_point_is_small) {
  if (type != DataType::kInt32)
    return zero_point_is_small ? quantized - zero_point : SubtractSaturating(quantized, zero_point);
  const F32 rounded = Opaque(ToFloat(quantized));
  return SubtractSaturating(Select(rounded < 0x1p31f, ToInt(rounded), INT32_MAX), zero_point);
}

}  // namespace rung
