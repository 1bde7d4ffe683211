#include <rung/tasks/product_operands.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/row_quantization.h>
#include <rung/tasks/team.h>

namespace rung {
namespace {

// `lanes` elements from `first`. Those from `end` on repeat the one before it.
AnyValue LoadUpTo(const Memory& tensor, DataType type, U32 first, U32 end, int lanes, bool is_aligned) {
  if (is_aligned) return LoadVector(tensor, type, Min(first, end - lanes) / lanes, lanes);
  std::vector<AnyValue> elements(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    elements[lane] = LoadElement(tensor, type, Min(first + lane, end - 1));
  return Concat(elements);
}

int LanesOf(const Launch& launch) { return launch.cooperative ? 4 : kMaxLanes; }
int GroupOf(const Launch& launch) { return std::min(launch.group_size, 256); }

// Packs words [first_word, first_word + words) of each column.
absl::Status PackWeightWords(const Operand& weights, int input, const PackedMatrix& packed,
                             int64_t first_column, int64_t first_word, int64_t words,
                             const DeviceInfo& device, const Launch& launch, Plan& plan) {
  const int64_t width = weights.shape[1];
  const int64_t first_row = 4 * first_word;
  const int64_t rows = std::min(4 * words, weights.shape[0] - first_row);
  const int64_t start = RoundDown(first_row * width, device.binding_alignment);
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
    U32 bytes = k.Constant(U32(0));
    for (int i = 0; i < 4; ++i) {
      const U32 row_start =
          k.Size("skipped", first_row * width - start) + Min(word * 4 + i, row_count - 1) * stride;
      const I32 values(LoadUpTo(source, DataType::kUint8, row_start + column, row_start + stride, lanes,
                                width % lanes == 0));
      bytes = bytes | Select(word * 4 + i < row_count, Bitcast<U32>(values) << 8 * i, 0);
    }
    target.Store(packed.WordAt(k, line, k.Size("first_word", first_word) + word) / lanes,
                 Select(column + k.Ramp(lanes) < stride, bytes, 0));
  });
  const BufferRef window =
      BufferRef::Input(input, weights).Window(start, RoundUp((first_row + rows) * width - start, 4));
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
  k.If(line < packed.Lines(k, "packed"), [&] {
    const auto store = [&](ColumnFact fact, U32 values) {
      target.Store(packed.FactAt(k, "packed", line, fact) / lanes, values.Broadcast(lanes));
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
      sum.Set(Dot(0x01010101, target.Load(packed.WordAt(k, line, word) / lanes, lanes), sum.Get()));
    });
    store(kColumnSum, Bitcast<U32>(sum.Get()));
    store(kColumnZeroPoint, read("zero_points", inputs.zero_points));
    store(kColumnBias, inputs.bias ? read("bias", *inputs.bias) : U32(0));
  });
  return plan.AddStep(k, bindings, packed.lines / lanes, is_constant);
}

// A team's view of one row: each member takes every team-th vector.
struct RowWalk {
  AnyValue Load(U32 offset) const {
    return LoadUpTo(tensor, type, start + offset, start + depth, lanes, is_aligned);
  }

  Memory tensor;
  DataType type;
  U32 start;
  U32 depth;
  U32 member;
  int team;
  int lanes;
  bool is_aligned;
};

RowQuantization FindQuantization(Kernel& k, const RowWalk& row) {
  // As unsigned bits, negative floats come after positive ones, and NaN after infinity. So the greatest bits
  // are the most negative element, and the greatest as signed the most positive.
  const Variable<uint32_t> negative = k.Declare(U32(0x80000000).Broadcast(row.lanes));
  const Variable<int32_t> positive = k.Declare(I32(0).Broadcast(row.lanes));
  k.For(row.member * row.lanes, row.depth, row.team * row.lanes, [&](U32 offset) {
    const F32 x(row.Load(offset));
    negative.Set(Max(negative.Get(), Bitcast<U32>(x)));
    positive.Set(Max(positive.Get(), Bitcast<I32>(x)));
  });
  const auto greater = [](U32 a, U32 b) { return Max(a, b); };
  const U32 sizes[] = {ReduceLanes(negative.Get(), greater) & 0x7fffffff,
                       ReduceLanes(Bitcast<U32>(positive.Get()), greater)};
  const U32 ends = ReduceOverTeam(k, "ends", Generate(2, [&](int i) { return sizes[i]; }), row.team, greater);
  const F32 finite_or_infinite = Bitcast<F32>(Select(ends < 0x800000, 0, Min(ends, 0x7f800000)));
  return QuantizationOfRow(finite_or_infinite[0], finite_or_infinite[1]);
}

}  // namespace

absl::StatusOr<PackedMatrix> PackWeights(const OperationDef& definition, const WeightInputs& inputs,
                                         int64_t first_column, int64_t columns, const DeviceInfo& device,
                                         const Launch& launch, Plan& plan) {
  const Operand& weights = definition.inputs[inputs.weights];
  const PackedMatrix packed = PackedMatrix::Add(plan, columns, weights.shape[0], kWeightPanel);
  const int64_t fitting = (WindowElements(device, 8) - device.binding_alignment) / (4 * weights.shape[1]);
  const int64_t window =
      std::max<int64_t>(RoundDown(fitting, PackedMatrix::kStepWords), PackedMatrix::kStepWords);
  for (int64_t word = 0; word < packed.words_per_line; word += window) {
    RUNG_RETURN_IF_ERROR(PackWeightWords(weights, inputs.weights, packed, first_column, word,
                                         std::min(window, packed.words_per_line - word), device, launch,
                                         plan));
  }
  RUNG_RETURN_IF_ERROR(AddColumnFacts(definition, inputs, packed, first_column, device, launch, plan));
  return packed;
}

absl::Status PackActivations(const Activations& source, const PackedMatrix& packed, const DeviceInfo& device,
                             const Launch& launch, Plan& plan) {
  const int lanes = LanesOf(launch);
  const int group_size = launch.cooperative ? GroupOf(launch) : std::min(launch.group_size, packed.panel);
  // Many rows fill a GPU with small teams.
  const int wanted_team = source.depth <= 512 || (packed.lines > 256 && source.depth <= 2048) ? 32 : 256;
  const int team = launch.cooperative ? std::min(wanted_team, group_size) : 1;
  Kernel k("pack_activations", device.target, group_size);
  const Memory tensor = k.Input("activations");
  const Memory target = k.Output("packed");
  const U32 line = k.GlobalIndex() / team;
  const U32 depth = k.Size("depth", source.depth);
  const RowWalk row = {tensor,
                       source.type,
                       Min(line, k.Size("last_row", source.rows - 1)) * depth,
                       depth,
                       k.LocalIndex() & (team - 1),
                       team,
                       lanes,
                       source.depth % lanes == 0};
  const bool is_float = IsFloat(source.type);
  const RowQuantization quantization =
      is_float ? FindQuantization(k, row)
               : RowQuantization{1.0f, 1.0f, k.Uniform("zero_point", source.zero_point)};
  // What takes an element to the kind of byte that Dot wants.
  const int32_t shift =
      (DotTakesUnsigned(k.features()) ? 128 : 0) - (source.type == DataType::kUint8 ? 128 : 0);

  const Bool is_real = line < packed.Lines(k, "packed");
  const Variable<int32_t> sum = k.Declare(I32(0).Broadcast(lanes));
  k.For(row.member * lanes, Select(is_real, packed.WordsPerLine(k) * 4, 0), team * lanes, [&](U32 offset) {
    I32 level(row.Load(offset));
    if (is_float) {
      const F32 rounded = RoundHalfUp(FlushDenormal(F32(level.any())) * quantization.inverse);
      level = ToInt(ClampNanToMin(rounded + ToFloat(quantization.zero_point), -128.0f, 127.0f));
    }
    const I32 bytes = Select(offset + k.Ramp(lanes) < depth, level + shift, 0);
    sum.Set(sum.Get() + bytes);
    const U32 words = Pack(Bitcast<U32>(bytes), 8);
    for (int i = 0; i < words.lanes(); ++i)
      target.Store(packed.WordAt(k, line, offset / 4) + i * packed.panel, words[i]);
  });
  const auto add = [](U32 a, U32 b) { return a + b; };
  const U32 total = ReduceOverTeam(k, "sums", ReduceLanes(Bitcast<U32>(sum.Get()), add), team, add);
  k.If(is_real && row.member == 0, [&] {
    const U32 zero_point = Bitcast<U32>(quantization.zero_point) + shift;
    target.Store(packed.FactAt(k, "packed", line, kRowSum), total - zero_point * depth);
    target.Store(packed.FactAt(k, "packed", line, kRowZeroPoint), zero_point);
    target.Store(packed.FactAt(k, "packed", line, kRowScale), Bitcast<U32>(k.Constant(quantization.scale)));
  });
  return plan.AddStep(k, {source.buffer, packed.buffer}, packed.lines * team);
}

}  // namespace rung
