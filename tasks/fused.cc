// The kernel that evaluates an expression at every position of its outputs.

#include <rung/codegen/packing.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/evaluator.h>
#include <rung/tasks/validation.h>

#include <numeric>

namespace rung {
namespace {

// A kernel is named after this many of its formulas.
constexpr size_t kNamedFormulas = 4;
// So few elements are not worth the code for whole vectors beside that for the end.
constexpr int64_t kFewElements = 256;

// So many vectors repay the compiling of a longer kernel.
constexpr int64_t kManyVectors = 1 << 14;

// Whether a vector is computed with no branch, and no loop over a larger input.
bool IsStraight(const Expression& expression, int lanes) {
  const int64_t elements = expression.DefOf(expression.outputs[0]).shape.elements();
  return std::ranges::all_of(expression.nodes,
                             [&](const Expression::Node& node) {
                               return node.formula.row_width % lanes == 0 && !node.formula.has_long_loop;
                             }) &&
         std::ranges::all_of(expression.inputs,
                             [&](const Operand& input) { return input.shape.elements() <= elements; });
}

std::string KernelName(const Expression& expression) {
  std::string name = expression.nodes[0].formula.name;
  for (size_t i = 1; i < std::min(expression.nodes.size(), kNamedFormulas); ++i)
    absl::StrAppend(&name, "_", expression.nodes[i].formula.name);
  return name;
}

// The fewest elements that fill whole words of every output.
int ElementsPerUnit(const Expression& expression) {
  int unit = 1;
  for (const int output : expression.outputs)
    unit = std::max(unit, ElementsPerWord(expression.DefOf(output).type));
  return unit;
}

// Narrower vectors are worth it if they never straddle a row.
int ChooseLanes(const Expression& expression, const Launch& launch) {
  const int unit = ElementsPerUnit(expression);
  const int widest = std::max(launch.lanes, unit);
  int64_t fitting = widest;
  int64_t narrowest_row = INT64_MAX;
  for (const Expression::Node& node : expression.nodes) {
    const int64_t width = node.formula.row_width;
    fitting = std::gcd(fitting, width);
    if (width % widest != 0) narrowest_row = std::min(narrowest_row, width);
  }
  // Where rows are long, a CPU takes the few vectors that straddle them apart.
  if (!launch.cooperative && narrowest_row >= (fitting < 8 ? 2 : 16) * widest) return widest;
  if (fitting >= std::max(unit, std::min(widest, 4))) return static_cast<int>(fitting);
  return launch.cooperative ? std::max(std::min(widest, 4), unit) : widest;
}

absl::Status AddKernel(const Expression& expression, const Evaluator::Window& window,
                       const DeviceInfo& device, const Launch& launch, Plan& plan) {
  Kernel k(KernelName(expression), device.target, launch.group_size);
  std::vector<BufferRef> bindings;
  Evaluator evaluator(k, expression, {.branches = !launch.cooperative, .window = window}, plan, bindings);
  std::vector<std::pair<Memory, DataType>> outputs;
  for (const int value : expression.outputs) {
    const TensorDef& def = expression.DefOf(value);
    const int index = static_cast<int>(outputs.size());
    outputs.emplace_back(k.Output(absl::StrCat("output", index)), def.type);
    bindings.push_back(BufferRef::Output(index, def).Elements(window.start, window.count, def.type));
  }

  const int lanes = ChooseLanes(expression, launch);
  const int unit = ElementsPerUnit(expression);
  const int64_t vectors =
      window.count % lanes != 0 && window.count <= kFewElements ? 0 : window.count / lanes;
  // A CPU's invocation takes a stretch that is long, but leaves each core several.
  const int64_t repeats =
      launch.cooperative ? launch.repeats : std::clamp<int64_t>(vectors / 16, 1, 64 * launch.repeats);
  const int64_t units = CeilDiv(window.count - vectors * lanes, unit);
  const int64_t invocations =
      RoundUp(std::max(CeilDiv(vectors, repeats), launch.cooperative ? units : 1), launch.group_size);
  const U32 start = k.Size("start", window.start);

  const auto map_vectors = [&](const std::vector<U32>& indices) {
    std::vector<U32> words;
    for (const U32& vector : indices) {
      const std::vector<U32> results = evaluator.Evaluate({start + vector * lanes, lanes, lanes});
      for (size_t i = 0; i < outputs.size(); ++i)
        words.push_back(Pack(results[i], BitsOf(outputs[i].second)));
    }
    for (size_t i = 0; i < words.size(); ++i)
      outputs[i % outputs.size()].first.Store(indices[i / outputs.size()], words[i]);
  };
  if (vectors > 0 && launch.cooperative && repeats == 1) {
    k.If(k.GlobalIndex() < k.Size("vectors", vectors), [&] { map_vectors({k.GlobalIndex()}); });
  } else if (vectors > 0) {
    const int stride = launch.cooperative ? launch.group_size : 1;
    const U32 span = k.Size("span", repeats * stride);
    const U32 first = launch.cooperative ? k.GroupIndex() * span + k.LocalIndex() : k.GlobalIndex() * span;
    const U32 end = Min(first + span, k.Size("vectors", vectors));
    // On a CPU a long chain waits on itself, unless others go side by side. At the end they repeat the last.
    const int abreast =
        !launch.cooperative && vectors >= kManyVectors && IsStraight(expression, lanes) ? 4 : 1;
    k.For(first, end, stride * abreast, [&](U32 vector) {
      std::vector<U32> indices = {vector};
      for (int i = 1; i < abreast; ++i) indices.push_back(Min(vector + i, end - 1));
      map_vectors(indices);
    });
  }

  // The rest goes a unit at a time and word by word, so that nothing past a tensor is touched.
  const auto map_unit = [&](U32 first) {
    const U32 count = k.Size("elements", window.count);
    const U32 positions = first + k.Ramp(unit);
    const std::vector<U32> results = evaluator.Evaluate({start + Min(positions, count - 1)});
    for (size_t i = 0; i < outputs.size(); ++i) {
      const int per_word = ElementsPerWord(outputs[i].second);
      const U32 words = Pack(Select(positions < count, results[i], 0), BitsOf(outputs[i].second));
      for (int word = 0; word < words.lanes(); ++word)
        k.If(first + word * per_word < count,
             [&] { outputs[i].first.Store(first / per_word + word, words[word]); });
    }
  };
  if (units > 0) {
    k.For(k.Size("rest", vectors * lanes) + Min(k.GlobalIndex(), kFewElements) * unit,
          k.Size("elements", window.count), k.Size("rest_step", std::min(invocations, kFewElements) * unit),
          map_unit);
  }
  return plan.AddStep(k, std::move(bindings), invocations);
}

absl::Status PlanFused(const Expression& expression, int element_bits, const DeviceInfo& device,
                       const Launch& launch, Plan& plan) {
  const int64_t elements = expression.DefOf(expression.outputs[0]).shape.elements();
  const int64_t window = WindowElements(device, element_bits);
  for (int64_t start = 0; start < elements; start += window) {
    RUNG_RETURN_IF_ERROR(AddKernel(expression,
                                   {start, std::min(window, elements - start), device.max_binding_bytes},
                                   device, launch, plan));
  }
  return absl::OkStatus();
}

std::vector<Launch> FusedLaunches(const DeviceInfo& device, int element_bits) {
  std::vector<Launch> launches = StreamingLaunches(device, {element_bits});
  // A group of one is the plain loop, which a CPU's driver also compiles fastest.
  if (!launches[0].cooperative) launches[0] = {1, kMaxLanes, 16, false};
  return launches;
}

}  // namespace

GPUOperation Fused(Expression expression) {
  GPUOperation operation = {.name = "fused", .definition = {expression.inputs}};
  for (const Expression::Node& node : expression.nodes)
    absl::StrAppend(&operation.name, " ", node.formula.name);
  int element_bits = 8;
  const int64_t elements = expression.DefOf(expression.outputs[0]).shape.elements();
  for (const int output : expression.outputs) {
    operation.outputs.push_back(expression.DefOf(output));
    operation.least_bytes += operation.outputs.back().bytes();
    element_bits = std::max(element_bits, BitsOf(operation.outputs.back().type));
  }
  const bool only_moves = std::all_of(expression.nodes.begin(), expression.nodes.end(),
                                      [](const Expression::Node& node) { return node.formula.is_view; });
  for (const Operand& input : expression.inputs) {
    const int64_t needed = only_moves ? std::min(input.shape.elements(), elements) : input.shape.elements();
    operation.least_bytes += CeilDiv(needed * BitsOf(input.type), 8);
    if (input.shape.elements() >= elements) element_bits = std::max(element_bits, BitsOf(input.type));
  }
  operation.launches = [element_bits](const DeviceInfo& device) {
    return FusedLaunches(device, element_bits);
  };
  operation.plan = [element_bits, shared = std::make_shared<const Expression>(std::move(expression))](
                       const DeviceInfo& device, const Launch& launch, Plan& plan) {
    return PlanFused(*shared, element_bits, device, launch, plan);
  };
  return operation;
}

absl::StatusOr<GPUOperation> FromFormula(const OperationDef& definition, const TensorDef& output,
                                         Formula formula) {
  RUNG_RETURN_IF_ERROR(CheckElementCount(output));
  const int count = static_cast<int>(definition.inputs.size());
  if (std::ssize(formula.access) != count)
    return Invalid("formula ", formula.name, " reads ", formula.access.size(), " inputs, not ", count);
  std::vector<int> operands(count);
  std::iota(operands.begin(), operands.end(), 0);
  GPUOperation operation = Fused({definition.inputs, {{formula, std::move(operands), output}}, {count}});
  operation.fusion =
      std::make_shared<const Fusion>(Fusion{[formula = std::move(formula)] { return formula; }});
  return operation;
}

}  // namespace rung
