#include <rung/tasks/softmax.h>

#include <rung/codegen/division.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/codegen/pick.h>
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

// So many exponentials are kept from the sums for the shares, and not found twice.
constexpr int kMostKept = 1 << 14;

// Floats have a beta, and bytes a table.
struct Parameters {
  float beta = 1;
  std::optional<Exponentials> exponentials;
};

// The two arithmetics, on bits.
class Arithmetic {
 public:
  Arithmetic(Kernel& k, DataType type, float beta, int64_t length)
      : k_(k), type_(type), beta_(beta), can_fill_(length << 19 > kFullSum) {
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
    if (!IsFloat(type_)) return PickWords(table_, 0, 256, (greatest - logit) & 255);
    return Bitcast<U32>(
        FlushDenormal(Exp((Bitcast<F32>(logit) - Bitcast<F32>(greatest)) * k_.Uniform("beta", beta_))));
  }

  U32 Term(U32 exponential) const { return IsFloat(type_) ? exponential : (exponential + 2048) >> 12; }

  U32 Sum(U32 a, U32 b) const {
    if (IsFloat(type_)) return Bitcast<U32>(Bitcast<F32>(a) + Bitcast<F32>(b));
    return can_fill_ ? Min(a + b, kFullSum) : a + b;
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
  // Whether a row has enough terms, of at most 2^19, to pass kFullSum.
  bool can_fill_;
  Memory table_;
};

// A team of invocations takes rows that fill whole words, so that none shares a word with another. Its
// vectors stand at multiples of their length, or, where one invocation is a team, follow each row with the
// last overlapping.
class SoftmaxKernel {
 public:
  SoftmaxKernel(const TensorDef& def, float beta, const DeviceInfo& device, const Launch& launch)
      : type_(def.type),
        length_(def.shape.dims().back()),
        rows_(def.shape.elements() / length_),
        follows_rows_(!launch.cooperative && length_ >= 4 && CanStoreAnywhere(device.target.features, type_)),
        lanes_(follows_rows_
                   ? std::clamp<int>(std::bit_floor<uint64_t>(length_), 4, std::max(launch.lanes, 4))
                   : std::max<int>(std::gcd(length_, launch.lanes), ElementsPerWord(type_))),
        team_rows_(TeamRows()),
        team_(launch.cooperative
                  ? std::min<int>(launch.group_size, std::bit_ceil<unsigned>(CeilDiv(length_, 4 * lanes_)))
                  : 1),
        k_("softmax", device.target, launch.group_size),
        input_(k_.Input("logits")),
        arithmetic_(k_, type_, beta, length_),
        output_(k_.Output("shares")),
        row_length_(k_.Size("length", length_)),
        row_count_(k_.Size("rows", rows_)),
        first_row_(k_.GlobalIndex() / team_ * team_rows_) {
    // A CPU's shared memory is its cache.
    if (follows_rows_ && launch.group_size == 1 && team_rows_ * RoundUp(length_, lanes_) <= kMostKept &&
        4 * kMostKept <= device.target.limits.shared_bytes)
      kept_ = k_.Shared("exponentials_kept", kMostKept / lanes_, lanes_);
  }

  absl::Status AddTo(Plan& plan, std::vector<BufferRef> bindings) {
    // Lane i of these is for the team's row i.
    const Variable<uint32_t> greatest = k_.Declare(arithmetic_.Least().Broadcast(team_rows_));
    const Variable<uint32_t> sums = k_.Declare(U32(1).Broadcast(team_rows_));
    // An element that comes twice changes no maximum.
    const auto logits = [&](const Vector& v) {
      return follows_rows_ ? v.logits : Wanted(v, v.logits, arithmetic_.Least());
    };
    ForEachRow([&](U32 i) {
      const U32 top = FoldRow("greatest", first_row_ + i, arithmetic_.Least(), logits,
                              std::bind_front(&Arithmetic::Greater, &arithmetic_));
      greatest.Set(Select(k_.Ramp(team_rows_) == i, top, greatest.Get()));
    });
    const U32 tops = greatest.Get();
    ForEachRow([&](U32 i) {
      const auto term = [&](const Vector& v) {
        const U32 exponential = arithmetic_.Exponential(v.logits, PickLanes(tops, i));
        if (kept_) kept_->Store(PlaceOf(i, v), exponential);
        return Wanted(v, arithmetic_.Term(exponential), 0);
      };
      const U32 sum =
          FoldRow("sum", first_row_ + i, 0, term, std::bind_front(&Arithmetic::Sum, &arithmetic_));
      sums.Set(Select(k_.Ramp(team_rows_) == i && first_row_ + i < row_count_, sum, sums.Get()));
    });
    StoreShares(tops, arithmetic_.Scale(sums.Get()));
    return plan.AddStep(k_, std::move(bindings), CeilDiv(rows_, team_rows_) * team_);
  }

 private:
  struct Vector {
    U32 position;
    U32 logits;
    // Whether a lane is the first for an element of the row.
    Bool is_wanted;
    // Where vectors follow rows: how many of this row came before.
    U32 turn;
  };

  U32 Wanted(const Vector& v, U32 values, U32 otherwise) const {
    return length_ % lanes_ == 0 ? values : Select(v.is_wanted, values, otherwise);
  }

  U32 PlaceOf(U32 own_row, const Vector& v) {
    return own_row * k_.Size("row_vectors", CeilDiv(length_, lanes_)) + v.turn;
  }

  int TeamRows() const {
    if (!follows_rows_) return lanes_ / static_cast<int>(std::gcd(length_, lanes_));
    // The reciprocals of many rows are found side by side.
    return rows_ >= 4 * kMaxLanes ? kMaxLanes : ElementsPerWord(type_);
  }

  void ForEachRow(const std::function<void(U32)>& body) {
    if (team_rows_ == 1 || rows_ == 1) return body(k_.Constant(U32(0)));
    k_.For(0, team_rows_, 1, [&](U32 i) {
      body(i);
      if (team_ > 1) k_.Barrier();
    });
  }

  // Visits the vectors that hold `count` rows from `row`, of those that exist.
  void ForVectors(U32 row, int count, const std::function<void(const Vector&)>& visit) {
    const auto load = [&](U32 position, int alignment) {
      const U32 bits = LoadBits(input_, type_, {position, lanes_, alignment});
      return IsFloat(type_) ? Bitcast<U32>(FlushDenormal(Bitcast<F32>(bits))) : bits;
    };
    const U32 start = row * row_length_;
    if (follows_rows_) {
      return k_.For(0, Select(row < row_count_, row_length_, 0), lanes_, [&](U32 next) {
        const U32 column = Min(next, row_length_ - lanes_);
        visit({start + column, load(start + column, 1), column + k_.Ramp(lanes_) >= next, next / lanes_});
      });
    }
    const U32 end = (Min(row + count, row_count_) * row_length_ + (lanes_ - 1)) / lanes_;
    k_.For(Select(row < row_count_, start / lanes_ + (k_.GlobalIndex() & (team_ - 1)), end), end, team_,
           [&](U32 index) {
             visit({index * lanes_, load(index * lanes_, lanes_),
                    index * lanes_ - start + k_.Ramp(lanes_) < row_length_});
           });
  }

  U32 FoldRow(const char* name, U32 row, U32 start, const std::function<U32(const Vector&)>& term,
              const std::function<U32(U32, U32)>& combine) {
    const Variable<uint32_t> total = k_.Declare(start.Broadcast(lanes_));
    ForVectors(row, 1, [&](const Vector& v) { total.Set(combine(total.Get(), term(v))); });
    return ReduceOverTeam(k_, name, ReduceLanes(total.Get(), combine), team_, combine);
  }

  void StoreShares(U32 greatest, const std::pair<U32, U32>& scale) {
    const auto shares_of = [&](const Vector& v, U32 row) {
      const U32 exponential = kept_ ? kept_->Load(PlaceOf(row, v), lanes_)
                                    : arithmetic_.Exponential(v.logits, PickLanes(greatest, row));
      return arithmetic_.Result(exponential, PickLanes(scale.first, row), PickLanes(scale.second, row));
    };
    if (follows_rows_) {
      k_.If(row_count_ - 1 - first_row_ < team_rows_,
            [&] { ClearPadding(output_, type_, row_count_ * row_length_); });
      return ForEachRow([&](U32 i) {
        ForVectors(first_row_ + i, 1,
                   [&](const Vector& v) { StoreElements(output_, type_, v.position, shares_of(v, i)); });
      });
    }
    ForVectors(first_row_, team_rows_, [&](const Vector& v) {
      const U32 each = v.position + k_.Ramp(lanes_);
      U32 row = k_.Constant(U32(0));
      for (int i = 1; i < team_rows_; ++i)
        row = Select(each - first_row_ * row_length_ >= row_length_ * i, i, row);
      const U32 shares = shares_of(v, row);
      output_.Store(v.position / lanes_,
                    IsFloat(type_) ? shares : Pack(Select(each < row_count_ * row_length_, shares, 0), 8));
    });
  }

  DataType type_;
  int64_t length_;
  int64_t rows_;
  bool follows_rows_;
  int lanes_;
  int team_rows_;
  int team_;
  Kernel k_;
  Memory input_;
  Arithmetic arithmetic_;
  Memory output_;
  U32 row_length_;
  U32 row_count_;
  U32 first_row_;
  std::optional<Memory> kept_;
};

absl::Status PlanSoftmax(const TensorDef& def, const Parameters& parameters, const DeviceInfo& device,
                         const Launch& launch, Plan& plan) {
  std::vector<BufferRef> bindings = {BufferRef::Input(0, def)};
  if (parameters.exponentials)
    bindings.push_back(plan.AddConstant({parameters.exponentials->begin(), parameters.exponentials->end()}));
  bindings.push_back(BufferRef::Output(0, def));
  return SoftmaxKernel(def, parameters.beta, device, launch).AddTo(plan, std::move(bindings));
}

std::vector<Launch> Launches(const DeviceInfo& device) {
  if (device.is_software() && device.target.language == Language::kOpenCl) return {{1, 16, 1, false}};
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
