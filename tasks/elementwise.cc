#include <rung/tasks/elementwise.h>

#include <rung/tasks/element_access.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/validation.h>

#include <numeric>

namespace rung {
namespace {

// The fewest elements that fill whole words of both tensors.
int ElementsPerUnit(DataType input, DataType output) {
  return std::max(ElementsPerWord(input), ElementsPerWord(output));
}

// Why an invocation's vectors have the same parameters, so that it looks them up once.
enum class Sharing {
  kNone,
  kOnlyChannel,
  // They are whole rows apart.
  kAcrossRows,
  // They are adjacent, and taken run by run, a run being the adjacent elements of one channel.
  kByRun,
};

// An invocation takes `repeats` vectors, `stride` apart.
struct Walk {
  Sharing sharing;
  int64_t stride;
  int repeats;
};

Walk ChooseWalk(const AxisSplit& split, const Launch& launch) {
  const int64_t stride = launch.cooperative ? launch.group_size : 1;
  if (split.channels == 1) return {Sharing::kOnlyChannel, stride, launch.repeats};
  const Walk by_run = {Sharing::kByRun, 1, 64};
  if (!launch.cooperative && split.inner >= 8 * launch.lanes) return by_run;
  // Where there is room: on a GPU, rows that start on 128-byte boundaries; on a CPU, rows so far apart that
  // its prefetcher follows each as a stream.
  for (const bool is_roomy : {true, false}) {
    const int multiple = is_roomy && launch.cooperative ? 8 : 1;
    const int64_t least = is_roomy && !launch.cooperative ? 1000 : stride;
    const int64_t rows =
        RoundUp(least, std::lcm(split.channels * split.inner, launch.lanes * multiple) / launch.lanes);
    const bool fits = rows * launch.repeats * launch.lanes <= split.outer * split.channels * split.inner;
    if (launch.repeats > 1 && fits) return {Sharing::kAcrossRows, rows, launch.repeats};
  }
  return !launch.cooperative && split.inner >= 2 * launch.lanes
             ? by_run
             : Walk{Sharing::kNone, stride, launch.repeats};
}

// The kernel for elements [start, start + count) of the tensor, which are all that it has bound.
class ElementwiseKernel {
 public:
  ElementwiseKernel(const ElementFunction& function, DataType input_type, const ParameterTable& table,
                    const DeviceInfo& device, const Launch& launch, int64_t start, int64_t count)
      : function_(function),
        input_type_(input_type),
        table_(table),
        launch_(launch),
        count_(count),
        k_(function.name, device.target, launch.group_size),
        input_(k_.Input("input")),
        output_(k_.Output("output")),
        parameters_(table.buffer() ? k_.Input("parameters") : Memory()),
        start_(k_.Size("start", start)) {}

  // With `is_whole`, the elements fill whole blocks, and the kernel needs no code for an end.
  absl::Status AddTo(Plan& plan, std::vector<BufferRef> bindings, const Walk& walk, bool is_whole) {
    if (table_.buffer()) bindings.push_back(*table_.buffer());

    // A block of stride * repeats vectors goes to `stride` invocations.
    const U32 invocation = k_.GlobalIndex();
    const bool stride_varies = walk.sharing == Sharing::kAcrossRows;
    const U32 stride = stride_varies ? k_.Size("stride", walk.stride) : k_.Constant(U32(walk.stride));
    const U32 block =
        stride_varies ? Divisor(k_, "stride", walk.stride).Quotient(invocation) : invocation / walk.stride;
    const U32 first = walk.repeats == 1 ? invocation : invocation + block * stride * (walk.repeats - 1);
    const U32 last = walk.repeats == 1 ? first : first + stride * (walk.repeats - 1);
    const U32 whole_vectors = k_.Size("vectors", count_ / launch_.lanes);
    const auto map_regular = [&] {
      walk.sharing == Sharing::kByRun ? MapByRun(first, last + 1) : MapUnrolled(walk.sharing, first, stride);
    };
    const auto map_end = [&] {
      if (walk.repeats > 1)
        k_.If(first < whole_vectors, [&] { MapOneByOne(walk.sharing, first, whole_vectors, stride); });
      // The last, partial vector falls to the invocation that would have had it whole.
      const U32 distance = whole_vectors - first;
      k_.If(first <= whole_vectors && distance / stride * stride == distance, [&] { MapRemainder(); });
    };
    k_.If(last < whole_vectors, map_regular, is_whole ? nullptr : std::function<void()>(map_end));
    const int64_t blocks = CeilDiv(CeilDiv(count_, launch_.lanes), walk.stride * walk.repeats);
    return plan.AddStep(k_, std::move(bindings), blocks * walk.stride);
  }

 private:
  U32 PositionOf(U32 vector) const { return start_ + vector * launch_.lanes; }
  KernelWords ParametersOf(U32 vector) {
    return table_.LookUp(k_, parameters_, PositionOf(vector), launch_.lanes);
  }
  AnyValue Load(U32 vector) const {
    const int words = launch_.lanes / ElementsPerWord(input_type_);
    if (BitsOf(input_type_) >= 16) input_.PrefetchAhead(vector * words, words);
    return LoadVector(input_, input_type_, vector, launch_.lanes);
  }
  U32 Apply(const AnyValue& x, const KernelWords& values) {
    return ToWords(function_(k_, input_type_, x, values), function_.output_type);
  }

  void MapUnrolled(Sharing sharing, U32 first, U32 stride) {
    const auto vector = [&](int i) { return i == 0 ? first : first + stride * i; };
    KernelWords values;
    if (sharing != Sharing::kNone)
      values = table_.LookUp(k_, parameters_, PositionOf(first),
                             sharing == Sharing::kAcrossRows ? launch_.lanes : 1);
    // A GPU hides its latency by starting all loads first. A CPU's prefetcher prefers an even flow.
    const int batch = launch_.cooperative ? launch_.repeats : 1;
    std::vector<U32> results(launch_.repeats);
    for (int done = 0; done < launch_.repeats; done += batch) {
      for (int i = done; i < done + batch; ++i)
        results[i] = Apply(Load(vector(i)), sharing == Sharing::kNone ? ParametersOf(vector(i)) : values);
      for (int i = done; i < done + batch; ++i) output_.Store(vector(i), results[i]);
    }
  }

  void MapOneByOne(Sharing sharing, U32 first, U32 end, U32 stride) {
    const KernelWords shared = sharing == Sharing::kAcrossRows ? ParametersOf(first) : KernelWords();
    k_.For(first, end, stride, [&](U32 vector) {
      output_.Store(vector, Apply(Load(vector), shared.empty() ? ParametersOf(vector) : shared));
    });
  }

  void MapByRun(U32 first, U32 end) {
    const Divisor inner(k_, "inner", table_.split().inner);
    const U32 end_position = PositionOf(end);
    const Variable<uint32_t> next = k_.Declare(first);
    k_.For(inner.Quotient(PositionOf(first)) * inner.value(), end_position, inner.value(), [&](U32 run) {
      const U32 run_end = Min(run + inner.value(), end_position) - start_;
      const KernelWords shared = table_.LookUp(k_, parameters_, run, 1);
      const U32 straddling = run_end / launch_.lanes;
      k_.For(next.Get(), straddling, 1,
             [&](U32 vector) { output_.Store(vector, Apply(Load(vector), shared)); });
      next.Set((run_end + (launch_.lanes - 1)) / launch_.lanes);
      k_.If(straddling < next.Get(),
            [&] { output_.Store(straddling, Apply(Load(straddling), ParametersOf(straddling))); });
    });
  }

  // The elements after the last whole vector, a unit at a time and word by word.
  void MapRemainder() {
    const int lanes = ElementsPerUnit(input_type_, function_.output_type);
    const int per_input_word = ElementsPerWord(input_type_);
    const int per_output_word = ElementsPerWord(function_.output_type);
    const U32 count = k_.Size("elements", count_);
    k_.For(count / launch_.lanes * launch_.lanes, count, lanes, [&](U32 first) {
      const U32 input = Generate(lanes / per_input_word, [&](int word) {
        return input_.Load((word == 0 ? first : Min(first + word * per_input_word, count - 1)) /
                           per_input_word);
      });
      AnyValue result = function_(k_, input_type_, ToElements(input, input_type_),
                                  table_.LookUp(k_, parameters_, start_ + first, lanes));
      if (lanes > 1) {
        const Bool exists = first + k_.Ramp(lanes) < count;
        result = IsFloat(function_.output_type) ? Select(exists, F32(result), 0.0f).any()
                                                : Select(exists, I32(result), 0).any();
      }
      const U32 words = ToWords(result, function_.output_type);
      output_.Store(first / per_output_word, words[0]);
      for (int word = 1; word < words.lanes(); ++word) {
        const U32 position = first + word * per_output_word;
        k_.If(position < count, [&] { output_.Store(position / per_output_word, words[word]); });
      }
    });
  }

  const ElementFunction& function_;
  DataType input_type_;
  const ParameterTable& table_;
  const Launch& launch_;
  int64_t count_;
  Kernel k_;
  Memory input_;
  Memory output_;
  Memory parameters_;
  U32 start_;
};

absl::Status PlanElementwise(const OperationDef& definition, const ElementFunction& function,
                             const DeviceInfo& device, Launch launch, Plan& plan) {
  const TensorDef& input = definition.inputs[0];
  const TensorDef output = {function.output_type, input.shape};
  const int64_t elements = input.shape.elements();
  if (elements == 0) return absl::OkStatus();
  launch.lanes = std::max(launch.lanes, ElementsPerUnit(input.type, output.type));
  RUNG_ASSIGN_OR_RETURN(
      const ParameterTable table,
      ParameterTable::Create(definition, function.parameters, input.shape.SplitAt(function.parameters.axis),
                             device, launch, plan));
  const int64_t window = WindowElements(device, std::max(BitsOf(input.type), BitsOf(output.type)));
  const Walk walk = ChooseWalk(table.split(), launch);
  // lavapipe runs both sides of every branch, so there a large tensor's end is a dispatch of its own.
  const bool ends_apart =
      device.is_software() && device.target.language == Language::kGlsl && elements >= 1 << 20;
  const int64_t granule = std::lcm(walk.stride * walk.repeats * launch.lanes, 2 * device.binding_alignment);
  for (int64_t start = 0, count = 0; start < elements; start += count) {
    count = std::min(window, elements - start);
    const bool is_whole = ends_apart && count >= granule;
    if (is_whole) count = RoundDown(count, granule);
    ElementwiseKernel kernel(function, input.type, table, device, launch, start, count);
    RUNG_RETURN_IF_ERROR(kernel.AddTo(plan,
                                      {BufferRef::Input(0, input).Elements(start, count, input.type),
                                       BufferRef::Output(0, output).Elements(start, count, output.type)},
                                      walk, is_whole));
  }
  return absl::OkStatus();
}

// For a function whose parameters the host knows.
Formula FormulaOf(const OperationDef& definition, const ElementFunction& function) {
  const Operand& input = definition.inputs[0];
  Formula formula = {.name = function.name, .access = std::vector(definition.inputs.size(), Access::kNever)};
  formula.access[0] = Access::kInPlace;
  const AxisSplit split = input.shape.SplitAt(function.parameters.axis);
  std::vector<Reading> columns;
  for (const HostTensor& column : ParameterColumns(definition, function.parameters))
    columns.push_back(formula.ReadTable(column, {{split.outer, split.channels, split.inner}, {0, 1, 0}}));
  formula.body = [columns, body = function.body](Site& site) {
    const AnyValue x = IsFloat(site.TypeOf(0)) ? site.Float(0).any() : site.Int(0).any();
    KernelWords values;
    for (const Reading& column : columns) values.emplace_back(Bitcast<I32>(column(site)));
    return body(site.kernel(), x, values);
  };
  return formula;
}

}  // namespace

AnyValue ElementFunction::operator()(Kernel& k, DataType input_type, const AnyValue& x,
                                     const KernelWords& values) const {
  return Settled(body(k, input_type == DataType::kFloat32 ? FlushDenormal(F32(x)).any() : x, values),
                 output_type);
}

absl::StatusOr<GPUOperation> Elementwise(const OperationDef& definition, ElementFunction function) {
  const TensorDef& input = definition.inputs[0];
  RUNG_RETURN_IF_ERROR(CheckElementCount(input));
  const TensorDef output = {function.output_type, input.shape};
  int64_t least_bytes = input.bytes() * (function.parameters.from_data_range ? 2 : 1) + output.bytes();
  for (const int source : function.parameters.sources) {
    if (function.parameters.axis >= 0) least_bytes += definition.inputs[source].bytes();
  }
  const AxisSplit split = input.shape.SplitAt(function.parameters.axis);
  const Stream stream = {std::max(BitsOf(input.type), BitsOf(output.type)),
                         split.channels > 1 && split.inner < kMaxLanes};
  std::shared_ptr<const Fusion> fusion;
  if (IsKnownToHost(definition, function.parameters))
    fusion = std::make_shared<const Fusion>(Fusion{[=] { return FormulaOf(definition, function); }});
  return GPUOperation{
      .name = absl::StrCat(function.name, " along ", function.parameters.axis),
      .definition = definition,
      .outputs = {output},
      .launches = [stream](const DeviceInfo& device) { return StreamingLaunches(device, stream); },
      .plan = [definition, function = std::move(function)](
                  const DeviceInfo& device, const Launch& launch,
                  Plan& plan) { return PlanElementwise(definition, function, device, launch, plan); },
      .least_bytes = least_bytes,
      .fusion = fusion};
}

absl::StatusOr<GPUOperation> Elementwise(const OperationDef& definition, std::string name,
                                         const std::function<F32(Kernel&, F32)>& function) {
  RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kFloat}}));
  return Elementwise(definition, {.name = std::move(name),
                                  .output_type = definition.inputs[0].type,
                                  .body = [function](Kernel& k, const AnyValue& x, const KernelWords&) {
                                    return function(k, F32(x)).any();
                                  }});
}

}  // namespace rung
