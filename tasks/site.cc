// The part of Site that turns rows and strides into positions.

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/tasks/formula.h>

#include <numeric>

namespace rung {
namespace {

// The elements at `start` plus `step` times each of `columns`. `multiple` divides `start`.
U32 ReadAlong(Site& site, int input, U32 start, int64_t multiple, int64_t step, const Positions& columns) {
  const int run = columns.run;
  if (step == 0) return site.Bits(input, Positions{start});
  if (step == 1) return site.Bits(input, columns.Plus(start, multiple));
  // The two common steps are adjacent loads and a shuffle.
  if (step == -1 && run > 1) {
    return site.Bits(input, Positions{start - columns.first - (run - 1), run})
        .Broadcast(run)
        .Slice(run - 1, run, -1);
  }
  if (step == 2 && run >= 4) {
    return Generate(2, [&](int half) {
      const Positions at = {start + columns.first * 2 + half * (run - 1), run};
      return site.Bits(input, at).Broadcast(run).Slice(half, run / 2, 2);
    });
  }
  const U32 distance =
      site.kernel().Uniform(absl::StrCat("input", input, "_step"), static_cast<uint32_t>(step));
  return site.Bits(input, Positions{start + columns.Each() * distance});
}

// Where no stretch between cuts is shorter than a vector, a vector is the end of one whole run and the start
// of another, and a CPU moves their lanes into place.
U32 InTwoRuns(const std::string& name, const Divisor& width, const std::vector<int64_t>& cuts,
              const Positions& at, const Site::RowFunction& body) {
  Kernel& k = at.first.kernel();
  const auto end_of_stretch = [&](U32 column) {
    U32 end = width.value();
    for (size_t i = cuts.size(); i-- > 0;) {
      const U32 cut = k.Size(absl::StrCat(name, "_cut", i), cuts[i]);
      end = Select(column < cut, cut, end);
    }
    return end;
  };
  const U32 first_column = width.Remainder(at.first);
  const U32 in_first = end_of_stretch(first_column) - first_column;
  const Variable<uint32_t> result = k.Declare(U32(0).Broadcast(at.run));
  k.For(0, Select(in_first < at.run, U32(2), U32(1)), 1, [&](U32 part) {
    const U32 start = at.first + Select(part == 0, Min(in_first, at.run) - at.run, in_first);
    const U32 row = width.Quotient(start);
    const U32 bits = body(row, {start - row * width.value(), at.run});
    const U32 lanes = at.Each() - start;
    const U32 moved(Lanewise(Op::kPermute, Scalar::kU32, {bits.Broadcast(at.run).any(), lanes.any()}));
    result.Set(Select(lanes < at.run, moved, result.Get()));
  });
  return result.Get();
}

}  // namespace

F32 Site::FloatOf(U32 bits, DataType type) {
  return type == DataType::kFloat16 ? HalfToFloat(bits) : FlushDenormal(Bitcast<F32>(bits));
}

U32 Site::Bits(int input, const Strides& strides) {
  if (strides.IsIdentity()) return Bits(input);
  const Strides merged = strides.Merged();
  const std::string name = absl::StrCat("input", input);
  const int outer_axes = std::max(static_cast<int>(merged.dims.size()) - 1, 0);
  const int64_t step = merged.steps.empty() ? 0 : merged.steps.back();
  int64_t multiple = merged.offset;
  for (int axis = 0; axis < outer_axes; ++axis) multiple = std::gcd(multiple, merged.steps[axis]);
  const RowFunction read = [&](U32 row, const Positions& columns) {
    return ReadAlong(*this, input, merged.Locate(kernel(), name, row, outer_axes), multiple, step, columns);
  };
  return outer_axes == 0 ? read(0, at()) : ByRows(name + "_width", merged.dims.back(), read);
}

U32 Site::ByRows(const std::string& name, int64_t width, const RowFunction& body,
                 const std::vector<int64_t>& cuts) {
  const Positions& all = at();
  if (all.row && all.row->width == width && cuts.empty())
    return body(all.row->index, {all.row->column, all.run, all.alignment});

  Kernel& k = kernel();
  const Divisor divisor(k, name, width);
  const auto split = [&](const Positions& part) {
    const U32 row = divisor.Quotient(part.first);
    return body(row, part.Plus(0 - row * divisor.value(), width));
  };
  int64_t granule = width;
  for (const int64_t cut : cuts) granule = std::gcd(granule, cut);
  const bool is_within_one = all.row && granule % all.row->width == 0;
  if (all.run == 1) return split({all.first});
  if (is_within_one || std::gcd<int64_t>(all.alignment, granule) % all.run == 0) return split(all);
  int64_t shortest = width - (cuts.empty() ? 0 : cuts.back());
  for (size_t i = 0; i < cuts.size(); ++i)
    shortest = std::min(shortest, cuts[i] - (i == 0 ? 0 : cuts[i - 1]));
  const bool takes_two_runs = branches() && k.features().clang_builtins && shortest >= all.run;
  const auto apart = [&] {
    return takes_two_runs ? InTwoRuns(name, divisor, cuts, all, body) : split({all.Each()});
  };
  if (!branches() || width < (takes_two_runs ? 8 : 2) * all.run) return apart();

  const U32 column = divisor.Remainder(all.first);
  Bool is_adjacent = column + all.run <= divisor.value();
  for (size_t i = 0; i < cuts.size(); ++i)
    is_adjacent = is_adjacent && k.Size(absl::StrCat(name, "_cut", i), cuts[i]) - column - 1 >= all.run - 1;
  const Variable<uint32_t> result = k.Declare(U32(0).Broadcast(all.run));
  k.If(
      is_adjacent, [&] { result.Set(split(all)); }, [&] { result.Set(apart()); });
  return result.Get();
}

}  // namespace rung
