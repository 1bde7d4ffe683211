#include <rung/tasks/product_operands.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/codegen/pick.h>
#include <rung/quant/block_weights.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/row_quantization.h>
#include <rung/tasks/team.h>
#include <rung/tasks/uniform.h>

namespace rung {
namespace {

// `lanes` elements from `first`, of a tensor that has `end`. Those past its end are arbitrary.
AnyValue LoadUpTo(const Memory& tensor, DataType type, U32 first, U32 end, int lanes, bool is_aligned) {
  if (is_aligned) return LoadVector(tensor, type, Min(first, end - lanes) / lanes, lanes);
  const auto one_by_one = [&] {
    std::vector<AnyValue> elements(lanes);
    for (int lane = 0; lane < lanes; ++lane)
      elements[lane] = LoadElement(tensor, type, Min(first + lane, end - 1));
    return Concat(elements);
  };
  if (lanes < ElementsPerWord(type)) return one_by_one();
  // Only the tensor's last vectors need that.
  Kernel& k = first.kernel();
  const auto bits_of = [](const AnyValue& elements) {
    return elements.type.scalar == Scalar::kF32 ? Bitcast<U32>(F32(elements)) : Bitcast<U32>(I32(elements));
  };
  const Variable<uint32_t> bits = k.Declare(U32(0).Broadcast(lanes));
  k.If(
      first + lanes <= end,
      [&] {
        bits.Set(
            bits_of(ToElements(LoadWordsFrom(tensor, type, first, lanes / ElementsPerWord(type)), type)));
      },
      [&] { bits.Set(bits_of(one_by_one())); });
  return IsFloat(type) ? Bitcast<F32>(bits.Get()).any() : Bitcast<I32>(bits.Get()).any();
}

int LanesOf(const Launch& launch) { return launch.cooperative ? 4 : kMaxLanes; }
int GroupOf(const Launch& launch) { return std::min(launch.group_size, 256); }

// Packs words [first_word, first_word + words) of each column.
absl::Status PackWeightWords(const Operand& weights, int input, const PackedMatrix& packed,
                             int64_t first_column, int64_t first_word, int64_t words,
                             const DeviceInfo& device, const Launch& launch, Plan& plan) {
  const int64_t width = weights.shape[1];
  const int bits = BitsOf(weights.type);
  const int64_t first_row = packed.per_word * first_word;
  const int64_t rows = std::min(packed.per_word * words, weights.shape[0] - first_row);
  const int64_t start = RoundDown(first_row * width, 2 * device.binding_alignment);
  const int lanes = LanesOf(launch);
  Kernel k("pack_weights", device.target, GroupOf(launch));
  const Memory source = k.Input("weights");
  const Memory target = k.Output("packed");
  const int64_t items = packed.lines / lanes * words;
  k.If(k.GlobalIndex() < k.Size("items", items), [&] {
    const Divisor vectors(k, "vectors", packed.lines / lanes);
    const U32 word = vectors.Quotient(k.GlobalIndex());
    const U32 line = vectors.Remainder(k.GlobalIndex()) * lanes;
    const U32 column = k.Size("first_column", first_column) + line;
    const U32 stride = k.Size("width", width);
    const U32 row_count = k.Size("rows", rows);
    const U32 skipped = k.Size("skipped", first_row * width - start);
    U32 bytes = k.Constant(U32(0));
    for (int i = 0; i < packed.per_word; ++i) {
      const U32 row_start = skipped + Min(word * packed.per_word + i, row_count - 1) * stride;
      const I32 values(LoadUpTo(source, weights.type, row_start + column, skipped + row_count * stride, lanes,
                                width % lanes == 0 && lanes >= packed.per_word));
      bytes = bytes | Select(word * packed.per_word + i < row_count,
                             (Bitcast<U32>(values) & ((1 << bits) - 1)) << bits * i, 0);
    }
    target.Store(packed.WordAt(k, line, k.Size("first_word", first_word) + word) / lanes,
                 Select(column + k.Ramp(lanes) < stride, bytes, 0));
  });
  const BufferRef window =
      BufferRef::Input(input, weights)
          .Window(start * bits / 8, RoundUp(((first_row + rows) * width - start) * bits, 32) / 8);
  return plan.AddStep(k, {window, packed.buffer}, items, weights.constant.has_value());
}

absl::Status AddColumnFacts(const OperationDef& definition, const WeightInputs& inputs,
                            const PackedMatrix& packed, int64_t first_column, const DeviceInfo& device,
                            const Launch& launch, Plan& plan) {
  const int lanes = LanesOf(launch);
  Kernel k("column_facts", device.target, std::min(launch.group_size, 32));
  const Memory target = k.Output("packed");
  std::vector<BufferRef> bindings = {packed.buffer};
  bool is_constant = definition.inputs[inputs.weights].constant.has_value();
  const U32 line = k.GlobalIndex() * lanes;
  k.If(line < packed.Lines(k), [&] {
    const auto store = [&](ColumnFact fact, U32 values) {
      target.Store(packed.FactAt(k, line, int{fact}) / lanes, values.Broadcast(lanes));
    };
    const auto read = [&](const std::string& name, int input) {
      const Operand& operand = definition.inputs[input];
      bindings.push_back(BufferRef::Input(input, operand));
      is_constant = is_constant && operand.constant;
      const U32 columns = k.Size("first_column", first_column) + line + k.Ramp(lanes);
      return k.Input(name).Gather(Min(columns, k.Size("last_of_" + name, operand.shape.elements() - 1)));
    };
    const Variable<int32_t> sum = k.Declare(I32(0).Broadcast(lanes));
    k.For(0, packed.WordsPerLine(k), 1, [&](U32 word) {
      sum.Set(Dot(kEachByte, target.Load(packed.WordAt(k, line, word) / lanes, lanes), sum.Get()));
    });
    store(kColumnSum, Bitcast<U32>(sum.Get()));
    store(kColumnZeroPoint, read("zero_points", *inputs.zero_points));
    store(kColumnBias, inputs.bias ? read("bias", *inputs.bias) : U32(0));
  });
  return plan.AddStep(k, bindings, packed.lines / lanes, is_constant);
}

absl::Status AddBlockScales(const Operand& scales, int input, int64_t width, const PackedMatrix& packed,
                            int64_t first_column, const DeviceInfo& device, Plan& plan) {
  Kernel k("block_scales", device.target, std::min(device.target.limits.group_size, 64));
  const Memory source = k.Input("scales");
  const Memory target = k.Output("packed");
  k.If(k.GlobalIndex() < k.Size("items", packed.lines * packed.facts), [&] {
    const Divisor lines(k, "lines", packed.lines);
    const U32 block = lines.Quotient(k.GlobalIndex());
    const U32 line = lines.Remainder(k.GlobalIndex());
    const U32 stride = k.Size("width", width);
    const F32 scale(LoadElement(
        source, scales.type, block * stride + Min(k.Size("first_column", first_column) + line, stride - 1)));
    target.Store(packed.FactAt(k, line, block), Bitcast<U32>(ScaleOrNan(Canonical(scale))));
  });
  return plan.AddStep(k, {BufferRef::Input(input, scales), packed.buffer}, packed.lines * packed.facts,
                      scales.constant.has_value());
}

// For float sums, which take the elements as they are.
absl::Status PackFloats(const Activations& source, const PackedMatrix& packed, const DeviceInfo& device,
                        Plan& plan) {
  constexpr int kLanes = 4;
  Kernel k("pack_floats", device.target, std::min(device.target.limits.group_size, 64));
  const Memory tensor = k.Input("activations");
  const Memory target = k.Output("packed");
  const int64_t vectors = packed.words_per_line / kLanes;
  k.If(k.GlobalIndex() < k.Size("items", packed.lines * vectors), [&] {
    const Divisor per_line(k, "vectors", std::max<int64_t>(vectors, 1));
    const U32 line = per_line.Quotient(k.GlobalIndex());
    const U32 offset = per_line.Remainder(k.GlobalIndex()) * kLanes;
    const U32 depth = k.Size("depth", source.depth);
    const U32 start = Min(line, k.Size("last_row", source.rows - 1)) * depth;
    const F32 x(LoadUpTo(tensor, source.type, start + offset, k.Size("elements", source.rows * source.depth),
                         kLanes, source.depth % kLanes == 0));
    const U32 words = Select(offset + k.Ramp(kLanes) < depth, Bitcast<U32>(FlushDenormal(x)), 0);
    for (int i = 0; i < kLanes; ++i)
      target.Store(packed.WordAt(k, line, offset) + i * packed.panel, words[i]);
  });
  return plan.AddStep(k, {source.buffer, packed.buffer}, packed.lines * vectors);
}

// A team's view of one row: each member takes every team-th vector.
struct RowWalk {
  AnyValue Load(U32 offset) const { return LoadUpTo(tensor, type, start + offset, end, lanes, is_aligned); }

  Memory tensor;
  DataType type;
  U32 start;
  U32 depth;
  // Of the whole tensor.
  U32 end;
  U32 member;
  int team;
  int lanes;
  bool is_aligned;
};

// The sizes of the most negative and the most positive element, as two lanes of bits.
U32 FindEnds(Kernel& k, const RowWalk& row) {
  // As unsigned bits, negative floats come after positive ones, and NaN after infinity. So the greatest bits
  // are the most negative element, and the greatest as signed the most positive.
  const Variable<uint32_t> negative = k.Declare(U32(0x80000000).Broadcast(row.lanes));
  const Variable<int32_t> positive = k.Declare(I32(0).Broadcast(row.lanes));
  k.For(row.member * row.lanes, row.depth, row.team * row.lanes, [&](U32 offset) {
    U32 x = Bitcast<U32>(F32(row.Load(offset)));
    if (!row.is_aligned) x = Select(offset + k.Ramp(row.lanes) < row.depth, x, 0);
    negative.Set(Max(negative.Get(), x));
    positive.Set(Max(positive.Get(), Bitcast<I32>(x)));
  });
  const auto greater = [](U32 a, U32 b) { return Max(a, b); };
  const U32 sizes[] = {ReduceLanes(negative.Get(), greater) & 0x7fffffff,
                       ReduceLanes(Bitcast<U32>(positive.Get()), greater)};
  const U32 ends = ReduceOverTeam(k, "ends", Generate(2, [&](int i) { return sizes[i]; }), row.team, greater);
  return Select(ends < 0x800000, 0, Min(ends, 0x7f800000));
}

void PackRow(const RowWalk& row, const RowQuantization& quantization, const PackedMatrix& packed,
             const Memory& target, U32 line) {
  Kernel& k = line.kernel();
  const int32_t shift = ShiftToLeftOfDot(k.features(), row.type);
  const Bool is_real = line < packed.Lines(k);
  const Variable<int32_t> sum = k.Declare(I32(0).Broadcast(row.lanes));
  k.For(row.member * row.lanes, Select(is_real, packed.WordsPerLine(k) * 4, 0), row.team * row.lanes,
        [&](U32 offset) {
          I32 level(row.Load(offset));
          if (IsFloat(row.type)) {
            const F32 rounded = RoundHalfUp(FlushDenormal(F32(level.any())) * quantization.inverse);
            level = ToInt(ClampNanToMin(rounded + ToFloat(quantization.zero_point), -128.0f, 127.0f));
          }
          const I32 bytes = Select(offset + k.Ramp(row.lanes) < row.depth, level + shift, 0);
          sum.Set(sum.Get() + bytes);
          const U32 words = Pack(Bitcast<U32>(bytes), 8);
          for (int i = 0; i < words.lanes(); ++i)
            target.Store(packed.WordAt(k, line, offset / 4) + i * packed.panel, words[i]);
        });
  const auto add = [](U32 a, U32 b) { return a + b; };
  const U32 total = ReduceOverTeam(k, "sums", ReduceLanes(Bitcast<U32>(sum.Get()), add), row.team, add);
  k.If(is_real && row.member == 0, [&] {
    const U32 zero_point = Bitcast<U32>(quantization.zero_point) + shift;
    target.Store(packed.FactAt(k, line, int{kRowSum}), total - zero_point * row.depth);
    target.Store(packed.FactAt(k, line, int{kRowZeroPoint}), zero_point);
    target.Store(packed.FactAt(k, line, int{kRowScale}), Bitcast<U32>(k.Constant(quantization.scale)));
  });
}

}  // namespace

PackedMatrix FormOfWeights(const OperationDef& definition, const WeightInputs& inputs) {
  const Operand& weights = definition.inputs[inputs.weights];
  const int per_word = ElementsPerWord(weights.type);
  return {"weight", per_word, kWeightPanel,
          RoundUp(CeilDiv(weights.shape[0], per_word),
                  inputs.block_scales ? PackedMatrix::kStepWords : MatrixTiles::kWords),
          inputs.block_scales ? std::max<int64_t>(BlocksIn(weights.shape[0], inputs.block_size), 1)
                              : kColumnBias + 1};
}

PackedMatrix FormOfActivations(const PackedMatrix& weights, bool sums_floats, int panel) {
  // Floats have no facts, but a word of them keeps the buffer from being empty.
  if (sums_floats) return {"activation", 1, panel, weights.words_per_line * weights.per_word, 1};
  return {"activation", weights.per_word, panel, weights.words_per_line, kRowScale + 1};
}

absl::Status PackWeights(const OperationDef& definition, const WeightInputs& inputs,
                         const PackedMatrix& packed, int64_t first_column, const DeviceInfo& device,
                         const Launch& launch, Plan& plan) {
  const Operand& weights = definition.inputs[inputs.weights];
  const int64_t fitting = (WindowElements(device, 8) - 2 * device.binding_alignment) / (4 * weights.shape[1]);
  const int64_t window = std::max<int64_t>(RoundDown(fitting, MatrixTiles::kWords), MatrixTiles::kWords);
  for (int64_t word = 0; word < packed.words_per_line; word += window) {
    RUNG_RETURN_IF_ERROR(PackWeightWords(weights, inputs.weights, packed, first_column, word,
                                         std::min(window, packed.words_per_line - word), device, launch,
                                         plan));
  }
  if (!inputs.block_scales)
    return AddColumnFacts(definition, inputs, packed, first_column, device, launch, plan);
  if (weights.shape[0] == 0) return absl::OkStatus();
  return AddBlockScales(definition.inputs[*inputs.block_scales], *inputs.block_scales, weights.shape[1],
                        packed, first_column, device, plan);
}

absl::Status PackActivations(const Activations& source, const PackedMatrix& packed, const DeviceInfo& device,
                             const Launch& launch, Plan& plan) {
  if (packed.per_word == 1) return PackFloats(source, packed, device, plan);
  const int lanes = LanesOf(launch);
  // A row's scale takes a long division, so a CPU finds those of several rows side by side.
  const int rows_each = !launch.cooperative && IsFloat(source.type) && packed.lines >= 32 ? kMaxLanes / 2 : 1;
  const int group_size = launch.cooperative ? GroupOf(launch)
                         : rows_each > 1    ? 1
                                            : std::min(launch.group_size, packed.panel);
  // Many rows fill a GPU with small teams.
  const int wanted_team = source.depth <= 512 || (packed.lines > 256 && source.depth <= 2048) ? 32 : 256;
  const int team = launch.cooperative ? std::min(wanted_team, group_size) : 1;
  Kernel k("pack_activations", device.target, group_size);
  const Memory tensor = k.Input("activations");
  const Memory target = k.Output("packed");
  const U32 first_line = k.GlobalIndex() / team * rows_each;
  const U32 depth = k.Size("depth", source.depth);
  const auto for_each_row = [&](const std::function<void(U32 index, const RowWalk&)>& visit) {
    const auto visit_one = [&](U32 index) {
      const U32 start = Min(first_line + index, k.Size("last_row", source.rows - 1)) * depth;
      visit(index, {tensor, source.type, start, depth, k.Size("elements", source.rows * source.depth),
                    k.LocalIndex() & (team - 1), team, lanes, source.depth % lanes == 0});
    };
    rows_each == 1 ? visit_one(k.Constant(U32(0))) : k.For(0, rows_each, 1, visit_one);
  };
  RowQuantization all = {k.Constant(F32(1.0f)), k.Constant(F32(1.0f)),
                         k.Uniform("zero_point", source.zero_point)};
  if (IsFloat(source.type)) {
    const Variable<uint32_t> ends = k.Declare(U32(0).Broadcast(2 * rows_each));
    for_each_row([&](U32 index, const RowWalk& row) {
      const U32 own = FindEnds(k, row);
      ends.Set(Select(k.Ramp(2 * rows_each) / 2 == index, Generate(rows_each, [&](int) { return own; }),
                      ends.Get()));
    });
    const F32 sizes = Bitcast<F32>(ends.Get());
    all = QuantizationOfRow(sizes.Slice(0, rows_each, 2), sizes.Slice(1, rows_each, 2));
  }
  for_each_row([&](U32 index, const RowWalk& row) {
    const auto own = [&]<typename Values>(Values values) {
      return Bitcast<Values>(PickLanes(Bitcast<U32>(values), index));
    };
    PackRow(row, {own(all.scale), own(all.inverse), own(all.zero_point)}, packed, target, first_line + index);
  });
  return plan.AddStep(k, {source.buffer, packed.buffer}, CeilDiv(packed.lines, rows_each) * team);
}

}  // namespace rung
