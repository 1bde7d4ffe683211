#include <rung/tasks/softmax.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>
#include <rung/tasks/arithmetic.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/fixed_point.h>
#include <rung/tasks/float_functions.h>
#include <rung/tasks/reference.h>
#include <rung/tasks/team.h>

#include <algorithm>
#include <cfloat>
#include <numeric>

namespace rung {
namespace {

// Fixed-point sums stop here, far beyond where every result is the least.
constexpr uint32_t kFullSum = 1 << 29;

// Floats have a beta, and bytes a table.
struct Parameters {
  float beta = 1;
  std::optional<Exponentials> exponentials;
};

// The two arithmetics, on bits.
class Arithmetic {
 public:
  Arithmetic(Kernel& k, DataType type, float beta) : k_(k), type_(type), beta_(beta) {
    if (!IsFloat(type)) table_ = k.Input("exponentials");
  }

  U32 Least() const {
    return IsFloat(type_) ? std::bit_cast<uint32_t>(-FLT_MAX) : static_cast<uint32_t>(LowestOf(type_));
  }

  U32 Greater(U32 a, U32 b) const {
    if (IsFloat(type_)) return Bitcast<U32>(MaxIgnoringNan(Bitcast<F32>(a), Bitcast<F32>(b)));
    return Bitcast<U32>(Max(Bitcast<I32>(a), Bitcast<I32>(b)));
  }

  // A byte of another row may be above `greatest`.
  U32 Exponential(U32 logit, U32 greatest) const {
    if (!IsFloat(type_)) return table_.Gather((greatest - logit) & 255);
    return Bitcast<U32>(
        FlushDenormal(Exp((Bitcast<F32>(logit) - Bitcast<F32>(greatest)) * k_.Uniform("beta", beta_))));
  }

  U32 Term(U32 exponential) const { return IsFloat(type_) ? exponential : (exponential + 2048) >> 12; }

  U32 Sum(U32 a, U32 b) const {
    return IsFloat(type_) ? Bitcast<U32>(Bitcast<F32>(a) + Bitcast<F32>(b)) : Min(a + b, kFullSum);
  }

  // What Result needs of a row's sum: a factor, and for bytes one less than a shift.
  std::pair<U32, U32> Scale(U32 sum) const {
    if (IsFloat(type_)) return {Bitcast<U32>(DivideExact(k_.Uniform("one", 1.0f), Bitcast<F32>(sum))), sum};
    const Scaled<I32> reciprocal = Reciprocal(Bitcast<I32>(sum));
    return {Bitcast<U32>(reciprocal.mantissa), Bitcast<U32>(Min(3 - reciprocal.exponent, 31))};
  }

  U32 Result(U32 exponential, U32 factor, U32 shift) const {
    if (IsFloat(type_)) return Bitcast<U32>(Canonical(Bitcast<F32>(exponential) * Bitcast<F32>(factor)));
    const U32 share = Bitcast<U32>(MultiplyQ31(Bitcast<I32>(exponential), Bitcast<I32>(factor)));
    return Min(((share >> shift) + 1) >> 1, 255) + Least();
  }

 private:
  Kernel& k_;
  DataType type_;
  float beta_;
  Memory table_;
};

// A team of invocations takes the fewest rows that fill whole words, so that none shares a word with another.
absl::Status PlanSoftmax(const TensorDef& def, const Parameters& parameters, const DeviceInfo& device,
                         const Launch& launch, Plan& plan) {
  const int64_t length = def.shape.dims().back();
  const int64_t rows = def.shape.elements() / length;
  const bool is_float = IsFloat(def.type);
  const int lanes = std::max<int>(std::gcd(length, launch.lanes), is_float ? 1 : 4);
  const int team_rows = lanes / static_cast<int>(std::gcd(length, lanes));
  const int team = launch.cooperative
                       ? std::min<int>(launch.group_size, std::bit_ceil<unsigned>(CeilDiv(length, 4 * lanes)))
                       : 1;

  Kernel k("softmax", device.target, launch.group_size);
  const Memory input = k.Input("logits");
  const Arithmetic arithmetic(k, def.type, parameters.beta);
  const Memory output = k.Output("shares");
  const U32 row_length = k.Size("length", length);
  const U32 row_count = k.Size("rows", rows);
  const U32 member = k.GlobalIndex() & (team - 1);
  const U32 first_row = k.GlobalIndex() / team * team_rows;
  // Calls `visit` for the vectors that hold rows [from, to), of those that exist.
  const auto for_vectors = [&](U32 from, U32 to, const std::function<void(U32 index, U32 logits)>& visit) {
    const U32 end = (Min(to, row_count) * row_length + (lanes - 1)) / lanes;
    k.For(Select(from < row_count, from * row_length / lanes + member, end), end, team, [&](U32 index) {
      const AnyValue logits = LoadVector(input, def.type, index, lanes);
      visit(index, is_float ? Bitcast<U32>(FlushDenormal(F32(logits))) : Bitcast<U32>(I32(logits)));
    });
  };
  const auto fold_row = [&](const char* name, U32 row, U32 start, const std::function<U32(U32)>& term,
                            const std::function<U32(U32, U32)>& combine) {
    const Variable<uint32_t> total = k.Declare(start.Broadcast(lanes));
    for_vectors(row, row + 1, [&](U32 index, U32 logits) {
      const U32 next = combine(total.Get(), term(logits));
      const U32 column = index * lanes - row * row_length + k.Ramp(lanes);
      total.Set(team_rows == 1 ? next : Select(column < row_length, next, total.Get()));
    });
    return ReduceOverTeam(k, name, ReduceLanes(total.Get(), combine), team, combine);
  };

  // Lane i of these is for the team's row i.
  const Variable<uint32_t> greatest = k.Declare(arithmetic.Least().Broadcast(team_rows));
  const Variable<uint32_t> sums = k.Declare(U32(1).Broadcast(team_rows));
  const auto measure_row = [&](U32 i) {
    const U32 top = fold_row("greatest", first_row + i, arithmetic.Least(), std::identity(),
                             std::bind_front(&Arithmetic::Greater, &arithmetic));
    const U32 sum = fold_row(
        "sum", first_row + i, 0,
        [&](U32 logits) { return arithmetic.Term(arithmetic.Exponential(logits, top)); },
        std::bind_front(&Arithmetic::Sum, &arithmetic));
    greatest.Set(Select(k.Ramp(team_rows) == i, top, greatest.Get()));
    sums.Set(Select(k.Ramp(team_rows) == i && first_row + i < row_count, sum, sums.Get()));
  };
  if (team_rows == 1 || rows == 1) {
    measure_row(k.Constant(U32(0)));
  } else {
    k.For(0, team_rows, 1, measure_row);
  }

  const std::pair<U32, U32> scale = arithmetic.Scale(sums.Get());
  for_vectors(first_row, first_row + team_rows, [&](U32 index, U32 logits) {
    const U32 position = index * lanes + k.Ramp(lanes);
    const auto of_own_row = [&](U32 by_row) {
      U32 own = by_row[0];
      for (int i = 1; i < team_rows; ++i)
        own = Select(position - first_row * row_length >= row_length * i, by_row[i], own);
      return own;
    };
    const U32 exponential = arithmetic.Exponential(logits, of_own_row(greatest.Get()));
    const U32 factor = of_own_row(scale.first);
    const U32 shares = arithmetic.Result(exponential, factor, of_own_row(scale.second));
    output.Store(index,
                 is_float ? shares
                          : ToWords(Bitcast<I32>(Select(position < row_count * row_length, shares, 0)).any(),
                                    def.type));
  });

  std::vector<BufferRef> bindings = {BufferRef::Input(0, def)};
  if (parameters.exponentials)
    bindings.push_back(plan.AddConstant({parameters.exponentials->begin(), parameters.exponentials->end()}));
  bindings.push_back(BufferRef::Output(0, def));
  return plan.AddStep(k, std::move(bindings), CeilDiv(rows, team_rows) * team);
}

std::vector<Launch> Launches(const DeviceInfo& device) {
  if (device.is_software() && device.target.language == Language::kOpenCl) return {{16, 16, 1, false}};
  return {{std::min<int>(128, std::bit_floor<unsigned>(device.target.limits.group_size)), 4}};
}

absl::StatusOr<GPUOperation> Create(const Parameters& parameters, const OperationDef& definition,
                                    const Shape& shape) {
  RUNG_RETURN_IF_ERROR(
      CheckInputs(definition, {{"logits", parameters.exponentials ? Accepts::kByte : Accepts::kFloat32}}));
  RUNG_RETURN_IF_ERROR(CheckScale("beta", parameters.beta));
  const TensorDef def = definition.inputs[0];
  RUNG_RETURN_IF_ERROR(CheckElementCount(def));
  if (shape.rank() == 0 || shape.elements() == 0)
    return Invalid("logits of shape ", shape.ToString(), " have no rows");
  if (shape.dims().back() > kMaxSoftmaxLength) return OverLimit("a row is longer than ", kMaxSoftmaxLength);
  return GPUOperation{.name = "softmax",
                      .definition = definition,
                      .outputs = {def},
                      .launches = Launches,
                      .plan = std::bind_front(PlanSoftmax, def, parameters),
                      .least_bytes = 2 * def.bytes()};
}

void EvaluateFloats(float beta, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const int64_t length = output.shape().dims().back();
  for (int64_t start = 0; start < output.size(); start += length) {
    float greatest = -FLT_MAX;
    for (int64_t i = start; i < start + length; ++i)
      greatest = std::max(greatest, reference::Read(inputs[0], i));
    const auto exponential = [&](int64_t i) {
      return std::exp(static_cast<double>((reference::Read(inputs[0], i) - greatest) * beta));
    };
    double sum = 0;
    for (int64_t i = start; i < start + length; ++i) sum += exponential(i);
    for (int64_t i = start; i < start + length; ++i)
      reference::Write(output, i, static_cast<float>(exponential(i) / sum));
  }
}

void EvaluateBytes(const Exponentials& exponentials, const std::vector<HostTensor>& inputs,
                   HostTensor& output) {
  const int64_t length = output.shape().dims().back();
  const int32_t least = LowestOf(output.type());
  for (int64_t start = 0; start < output.size(); start += length) {
    int32_t greatest = least;
    for (int64_t i = start; i < start + length; ++i) greatest = std::max(greatest, inputs[0].GetInt(i));
    const auto exponential = [&](int64_t i) { return exponentials[greatest - inputs[0].GetInt(i)]; };
    int64_t sum = 0;
    for (int64_t i = start; i < start + length; ++i) sum += reference::ShiftRounding(exponential(i), 12);
    const Scaled<int32_t> scale =
        reference::Reciprocal(static_cast<int32_t>(std::min<int64_t>(sum, INT32_MAX)));
    for (int64_t i = start; i < start + length; ++i) {
      const int32_t share = reference::ShiftRounding(reference::MultiplyQ31(scale.mantissa, exponential(i)),
                                                     4 - scale.exponent);
      output.SetInt(i, std::min(share, 255) + least);
    }
  }
}

}  // namespace

BoundOperation Softmax(float beta) {
  const auto bound = [beta](const std::vector<HostTensor>& inputs, HostTensor& bounds) {
    EvaluateFloats(beta, inputs, bounds);
    const float share = static_cast<float>(bounds.shape().dims().back() + 16) * 0x1p-23f;
    for (int64_t i = 0; i < bounds.size(); ++i) bounds.SetFloat(i, bounds.GetFloat(i) * share + 2 * FLT_MIN);
  };
  return Bind(1, {SameShape, std::bind_front(Create, Parameters{beta}), std::bind_front(EvaluateFloats, beta),
                  bound});
}

BoundOperation QuantizedSoftmax(const Exponentials& exponentials) {
  return Bind(1, {SameShape, std::bind_front(Create, Parameters{.exponentials = exponentials}),
                  std::bind_front(EvaluateBytes, exponentials)});
}

}  // namespace rung
