#include <rung/tasks/filter_layout.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/product_operands.h>

#include <cstring>

namespace rung {

FilterLayout::FilterLayout(const ConvolutionSpec& spec, const Target& target, const Launch& launch)
    : spec_(spec),
      target_(target),
      lanes_(launch.lanes),
      group_filters_(spec.filters() / spec.groups()),
      group_lines_(RoundUp(group_filters_, launch.tile.columns)) {
  const int per_word = ElementsPerWord(spec.image.type);
  form_ = {"weight", per_word, kWeightPanel, spec.depth() / per_word, 0, RoundUp(lines(), kWeightPanel)};
  const int64_t height = spec.weights.shape[1];
  uses_dot_ = !spec.sums_floats() &&
              (!spec.attr.is_depthwise || (height > 1 && HasNativeDot(target.features, lanes_)));
  if (!uses_dot_) return;
  band_ = static_cast<int>(CeilDiv(height, CeilDiv(height, 4)));
  input_shift_ = ShiftToLeftOfDot(target.features, spec.image.type);
  weight_shift_ = ShiftToRightOfDot(spec.weights.type);
}

U32 FilterLayout::GroupOf(U32 line) const {
  return Divisor(line.kernel(), "group_lines", group_lines_).Quotient(line);
}

U32 FilterLayout::WithinGroup(U32 line) const {
  return spec_.groups() == 1 ? line : Divisor(line.kernel(), "group_lines", group_lines_).Remainder(line);
}

U32 FilterLayout::ColumnOf(U32 line) const {
  const U32 filters = line.kernel().Size("group_filters", group_filters_);
  const U32 column = Min(WithinGroup(line), filters - lanes_);
  return spec_.groups() == 1 ? column : GroupOf(line) * filters + column;
}

Bool FilterLayout::IsWanted(U32 line) const {
  return WithinGroup(line) < line.kernel().Size("group_filters", group_filters_);
}

U32 FilterLayout::OverlapOf(U32 line) const {
  const U32 own = WithinGroup(line);
  return own - Min(own, line.kernel().Size("group_filters", group_filters_) - lanes_);
}

absl::StatusOr<BufferRef> FilterLayout::PlanWeights(Plan& plan) const {
  const Operand& weights = spec_.weights;
  if (weights.constant && spec_.attr.is_depthwise)
    return spec_.sums_floats() ? plan.AddConstant(*weights.constant) : plan.AddConstant(PackBands());
  if (weights.constant) return plan.AddConstant(PackWeights());
  if (spec_.attr.is_depthwise) return BufferRef::Input(1, weights);
  const BufferRef packed = form_.WithLines(form_.lines, plan).buffer;
  Kernel k("pack_filters", target_, std::min(target_.limits.group_size, 64));
  const Memory source = k.Input("weights");
  const Memory target = k.Output("packed");
  const int64_t count = lines() * form_.words_per_line;
  k.If(k.GlobalIndex() < k.Size("count", count), [&] {
    const Divisor words(k, "words", form_.words_per_line);
    const U32 line = words.Quotient(k.GlobalIndex());
    const U32 word = words.Remainder(k.GlobalIndex());
    const U32 filter = ColumnOf(line / lanes_ * lanes_) + (line & (lanes_ - 1));
    target.Store(form_.WordAt(k, line, word), source.Load(filter * words.value() + word));
  });
  RUNG_RETURN_IF_ERROR(plan.AddStep(k, {BufferRef::Input(1, weights), packed}, count));
  return packed;
}

std::vector<uint32_t> FilterLayout::PackWeights() const {
  std::vector<uint32_t> packed(form_.lines * form_.words_per_line);
  const std::byte* const source = spec_.weights.constant->bytes().data();
  const uint32_t flip = FlipOf(weight_shift_);
  for (int64_t line = 0; line < lines(); ++line) {
    const int64_t vector = RoundDown(line % group_lines_, lanes_);
    const int64_t filter =
        line / group_lines_ * group_filters_ + std::min(vector, group_filters_ - lanes_) + line % lanes_;
    const int64_t first = form_.WordAt(line, 0);
    for (int64_t word = 0; word < form_.words_per_line; ++word) {
      uint32_t bits = 0;
      std::memcpy(&bits, source + 4 * (filter * form_.words_per_line + word), 4);
      packed[first + word * kWeightPanel] = bits ^ flip;
    }
  }
  return packed;
}

std::vector<uint32_t> FilterLayout::PackBands() const {
  const HostTensor& weights = *spec_.weights.constant;
  const int32_t zero_point = spec_.attr.weight_zero_point;
  const int64_t row_size = weights.size() / weights.shape()[1];
  // Bytes that no row fills stand for zero.
  std::vector<uint32_t> packed(bands() * row_size, ((zero_point + weight_shift_) & 0xff) * kEachByte);
  for (int64_t row = 0; row < weights.shape()[1]; ++row) {
    const int64_t shift = row % band_ * 8;
    uint32_t* const words = &packed[row / band_ * row_size];
    for (int64_t i = 0; i < row_size; ++i) {
      const int32_t weight = weights.GetInt(row * row_size + i);
      words[i] = uses_dot_ ? words[i] ^ static_cast<uint32_t>((weight ^ zero_point) & 0xff) << shift
                           : weight - zero_point;
    }
  }
  return packed;
}

BufferRef FilterLayout::PlanBias(Plan& plan) const {
  if (!spec_.bias.constant) return BufferRef::Input(2, spec_.bias);
  std::vector<uint32_t> bias(spec_.filters());
  for (int64_t filter = 0; filter < spec_.filters(); ++filter)
    bias[filter] = spec_.bias.constant->GetBits(filter);
  if (spec_.sums_floats()) return plan.AddConstant(std::move(bias));
  const auto* const bytes = reinterpret_cast<const uint8_t*>(spec_.weights.constant->bytes().data());
  const int flip = spec_.weights.type == DataType::kInt8 ? 128 : 0;
  const int64_t depth = spec_.depth();
  const int64_t step = spec_.attr.is_depthwise ? spec_.filters() : 1;
  for (int64_t filter = 0; filter < spec_.filters(); ++filter) {
    const uint8_t* const first = bytes + (spec_.attr.is_depthwise ? filter : filter * depth);
    uint32_t sum = -depth * (spec_.attr.weight_zero_point + flip);
    for (int64_t i = 0; i < depth; ++i) sum += first[i * step] ^ flip;
    bias[filter] -= sum * (spec_.attr.input_zero_point + input_shift_);
  }
  return plan.AddConstant(std::move(bias));
}

}  // namespace rung
