#include <rung/tasks/reduce.h>

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/reference.h>

#include <algorithm>
#include <cfloat>
#include <numeric>

namespace rung {
namespace {

// The elements loaded at once along a last axis. It sets the order of a float sum, so no launch changes it.
constexpr int kRun = 16;
constexpr int32_t kKeyStep = 1 << kKeyIndexBits;

bool IsKey(ReduceKind kind) { return kind == ReduceKind::kKeyOfMax || kind == ReduceKind::kKeyOfMin; }

// The arithmetic of a reduction, on bits.
struct Fold {
  U32 Start(int lanes) const {
    const bool is_min = kind == ReduceKind::kMin;
    const uint32_t extreme = is_float ? std::bit_cast<uint32_t>(is_min ? kInfinity : -kInfinity)
                             : is_min ? 0x7fffffff
                                      : 0x80000000;
    return U32(kind == ReduceKind::kSum ? 0 : extreme).Broadcast(lanes);
  }

  U32 Term(Site& site, const Positions& at, U32 index) const {
    if (is_float) return Bitcast<U32>(site.Float(0, at));
    if (!IsKey(kind)) return site.Bits(0, at);
    const U32 rank = site.Bits(0, at) << kKeyIndexBits;
    return (kind == ReduceKind::kKeyOfMax ? rank : 0 - rank) - index;
  }

  U32 operator()(U32 so_far, U32 term) const {
    if (is_float) {
      const F32 a = Bitcast<F32>(so_far);
      const F32 b = Bitcast<F32>(term);
      if (kind == ReduceKind::kSum) return Bitcast<U32>(FlushDenormal(a + b));
      return Bitcast<U32>(kind == ReduceKind::kMin ? MinIgnoringNan(a, b) : MaxIgnoringNan(a, b));
    }
    if (kind == ReduceKind::kSum) return so_far + term;
    const I32 a = Bitcast<I32>(so_far);
    const I32 b = Bitcast<I32>(term);
    return Bitcast<U32>(kind == ReduceKind::kMin ? Min(a, b) : Max(a, b));
  }

  // A term that was seen before harms only a sum.
  U32 Once(Bool is_new, U32 term) const { return kind == ReduceKind::kSum ? Select(is_new, term, 0) : term; }

  ReduceKind kind;
  bool is_float;
};

// The part of the middle axis that a row of the output covers.
struct Stretch {
  U32 outer;
  U32 begin;
  U32 end;
};

Stretch StretchOf(Kernel& k, const AxisSplit& split, int64_t chunk, U32 row) {
  const U32 length = k.Size("length", split.channels);
  if (split.channels <= chunk) return {row, k.Constant(U32(0)), length};
  const Divisor chunks(k, "chunks", CeilDiv(split.channels, chunk));
  const U32 outer = chunks.Quotient(row);
  const U32 begin = (row - outer * chunks.value()) * k.Size("chunk", chunk);
  return {outer, begin, Min(begin + k.Size("chunk", chunk), length)};
}

// Each lane folds its own elements, in order.
U32 FoldAcross(Site& site, const Fold& fold, const AxisSplit& split, int64_t chunk, U32 row,
               const Positions& columns) {
  Kernel& k = site.kernel();
  const Stretch stretch = StretchOf(k, split, chunk, row);
  const Variable<uint32_t> total = k.Declare(fold.Start(site.at().lanes()));
  k.For(0, k.Size("turns", std::min(chunk, split.channels)), 1, [&](U32 turn) {
    const bool is_chunked = split.channels > chunk;
    const U32 index = is_chunked ? Min(stretch.begin + turn, stretch.end - 1) : turn;
    const U32 line = stretch.outer * k.Size("length", split.channels) + index;
    const U32 term = fold.Term(site, columns.Plus(line * k.Size("inner", split.inner), split.inner), index);
    total.Set(fold(total.Get(), is_chunked ? fold.Once(stretch.begin + turn < stretch.end, term) : term));
  });
  return total.Get();
}

// The lanes take turns at folding vectors of adjacent elements. A row's last vector overlaps the one before.
U32 FoldAlong(Site& site, const Fold& fold, const AxisSplit& split, int64_t chunk) {
  Kernel& k = site.kernel();
  const Positions& at = site.at();
  const bool is_ragged = split.channels % kRun != 0;
  const U32 length = k.Size("length", split.channels);
  const Variable<uint32_t> results = k.Declare(fold.Start(at.lanes()));
  k.For(0, at.lanes(), 1, [&](U32 lane) {
    const Bool is_own = k.Ramp(at.lanes()) == lane;
    const U32 row =
        at.first.lanes() == 1 ? at.first + lane : ReduceLanes(Select(is_own, at.first, 0), std::plus<>());
    const Stretch stretch = StretchOf(k, split, chunk, row);
    const Variable<uint32_t> total = k.Declare(fold.Start(kRun));
    k.For(stretch.begin, stretch.end, kRun, [&](U32 next) {
      const U32 column = is_ragged ? Min(next, length - kRun) : next;
      const Positions run = {stretch.outer * length + column, kRun,
                             static_cast<int>(std::gcd(split.channels, kRun)),
                             Positions::Row{split.channels, stretch.outer, column}};
      const U32 index = column + k.Ramp(kRun);
      const U32 term = fold.Term(site, run, index);
      total.Set(fold(total.Get(), is_ragged ? fold.Once(index >= next, term) : term));
    });
    results.Set(Select(is_own, ReduceLanes(total.Get(), fold), results.Get()));
  });
  return results.Get();
}

absl::StatusOr<GPUOperation> Create(const ReduceAttributes& attr, const OperationDef& definition,
                                    const Shape& shape) {
  const DataType type = definition.inputs[0].type;
  const AxisSplit split = definition.inputs[0].shape.SplitAt(1);
  if (type == DataType::kFloat16) return Invalid("input is float16; convert it to float32");
  if (IsKey(attr.kind)) {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"input", Accepts::kByte}}));
    if (split.channels > kKeyStep) return OverLimit("the axis is longer than ", kKeyStep);
  }
  const Fold fold = {attr.kind, IsFloat(type)};
  const bool is_along = split.inner == 1 && split.channels >= kRun && !attr.in_order;
  const auto body = [=, chunk = attr.chunk](Site& site) {
    const auto across = [&](U32 row, const Positions& columns) {
      return FoldAcross(site, fold, split, chunk, row, columns);
    };
    const U32 bits = is_along           ? FoldAlong(site, fold, split, chunk)
                     : split.inner == 1 ? across(site.at().Each(), {site.kernel().Constant(U32(0))})
                                        : site.ByRows("row", split.inner, across);
    return fold.is_float ? Bitcast<F32>(bits).any() : Bitcast<I32>(bits).any();
  };
  const bool keeps_type = fold.is_float || attr.kind == ReduceKind::kMax || attr.kind == ReduceKind::kMin;
  return FromFormula(definition, {keeps_type ? type : DataType::kInt32, shape},
                     {.name = "reduce",
                      .access = {Access::kOnce},
                      .body = body,
                      .row_width = split.inner == 1 ? 0 : split.inner});
}

// Calls visit(output position, input position, index along the axis, whether it begins a chunk).
template <typename Visit>
void ForEachTerm(const Shape& input, int64_t chunk, Visit visit) {
  const int64_t inner = input[2];
  const int64_t chunks = CeilDiv(input[1], chunk);
  reference::ForEachElement(input, 1, [&](int64_t from, int64_t index) {
    const int64_t outer = from / inner / input[1];
    visit((outer * chunks + index / chunk) * inner + from % inner, from, index, index % chunk == 0);
  });
}

void Evaluate(const ReduceAttributes& attr, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const ReduceKind kind = attr.kind;
  ForEachTerm(inputs[0].shape(), attr.chunk, [&](int64_t to, int64_t from, int64_t index, bool is_first) {
    if (IsFloat(output.type())) {
      const float x = reference::Read(inputs[0], from);
      const float start = kind == ReduceKind::kSum ? 0 : kind == ReduceKind::kMin ? kInfinity : -kInfinity;
      const float so_far = is_first ? start : output.GetFloat(to);
      reference::Write(output, to,
                       kind == ReduceKind::kSum                               ? so_far + x
                       : (kind == ReduceKind::kMin ? x < so_far : x > so_far) ? x
                                                                              : so_far);
      return;
    }
    int64_t x = inputs[0].GetInt(from);
    if (IsKey(kind)) x = (kind == ReduceKind::kKeyOfMax ? x : -x) * kKeyStep - index;
    const int64_t so_far = output.GetInt(to);
    if (!is_first)
      x = kind == ReduceKind::kSum   ? so_far + x
          : kind == ReduceKind::kMin ? std::min(so_far, x)
                                     : std::max(so_far, x);
    output.SetInt(to, static_cast<int32_t>(x));
  });
}

// Two sums of n terms, in any orders, each err by at most n * 2^-24 of the sum of the magnitudes.
void BoundSums(const ReduceAttributes& attr, const std::vector<HostTensor>& inputs, HostTensor& bounds) {
  const auto terms = static_cast<float>(std::min(attr.chunk, inputs[0].shape()[1]));
  ForEachTerm(inputs[0].shape(), attr.chunk, [&](int64_t to, int64_t from, int64_t, bool) {
    bounds.SetFloat(
        to, bounds.GetFloat(to) + std::abs(inputs[0].GetFloat(from)) * (terms * 0x1p-23f) + 2 * FLT_MIN);
  });
}

}  // namespace

BoundOperation Reduce(const ReduceAttributes& attr) {
  const auto shape = [attr](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    if (inputs[0].rank() != 3) return Invalid("the input is ", inputs[0].ToString(), "; it must have 3 axes");
    if (attr.chunk < kRun || attr.chunk % kRun != 0 || attr.chunk > kMaxLoopLength)
      return Invalid("the chunk is ", attr.chunk, ", not a multiple of ", kRun, " up to ", kMaxLoopLength);
    std::vector<int64_t> dims = inputs[0].dims();
    if (dims[1] > 0) dims[1] = CeilDiv(dims[1], attr.chunk);
    return PartialShape(dims);
  };
  LayerTask task = {shape, std::bind_front(Create, attr), std::bind_front(Evaluate, attr)};
  if (attr.kind == ReduceKind::kSum && !attr.in_order) task.error_bound = std::bind_front(BoundSums, attr);
  return Bind(1, std::move(task));
}

BoundOperation IndexOfKey(bool as_int64) {
  const auto shape = [=](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    if (!as_int64 || !inputs[0].has_rank()) return inputs[0];
    std::vector<int64_t> dims = inputs[0].dims();
    dims.push_back(2);
    return PartialShape(dims);
  };
  const auto body = [=](Site& site) {
    const auto index_of = [](I32 key) { return -key & (kKeyStep - 1); };
    if (!as_int64) return index_of(site.Int(0)).any();
    const Positions& at = site.at();
    if (at.run < 2 || at.alignment < 2)
      return Select((at.Each() & 1) == 0, index_of(site.Int(0, Positions{at.Each() >> 1})), 0).any();
    // Half as many keys are read, or computed.
    const I32 indices =
        index_of(site.Int(0, Positions{at.first >> 1, at.run / 2, at.alignment / 2})).Broadcast(at.run / 2);
    const I32 zero = site.kernel().Constant(I32(0));
    return Generate(at.run, [&](int lane) { return lane % 2 == 0 ? indices[lane / 2] : zero; }).any();
  };
  const auto create = [=](const OperationDef& definition,
                          const Shape& output) -> absl::StatusOr<GPUOperation> {
    RUNG_RETURN_IF_ERROR(CheckInputs(definition, {{"keys", Accepts::kInt32}}));
    return FromFormula(definition, {DataType::kInt32, output},
                       {"index_of_key", {as_int64 ? Access::kOnce : Access::kInPlace}, body});
  };
  const auto evaluate = [=](const std::vector<HostTensor>& inputs, HostTensor& output) {
    for (int64_t i = 0; i < inputs[0].size(); ++i)
      output.SetInt(as_int64 ? 2 * i : i, (kKeyStep - inputs[0].GetInt(i) % kKeyStep) % kKeyStep);
  };
  return Bind(1, {shape, create, evaluate});
}

}  // namespace rung
