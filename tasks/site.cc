// The part of Site that turns rows and strides into positions.

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/codegen/pick.h>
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
  const U32 first = start + site.kernel().Constant(columns.first) * static_cast<uint32_t>(step);
  if (step > 1 && run > 1 &&
      PicksQuickly(site.kernel().features(), run, step * run, BitsOf(site.TypeOf(input)))) {
    return site.Bits(
        input, Positions{.first = first + site.kernel().Ramp(run, 0, step), .near = {{first, step * run}}});
  }
  if (step == 2 && run >= 4) {
    return Generate(2, [&](int half) {
      const Positions at = {first + half * (run - 1), run};
      return site.Bits(input, at).Broadcast(run).Slice(half, run / 2, 2);
    });
  }
  const U32 distance =
      site.kernel().Uniform(absl::StrCat("input", input, "_step"), static_cast<uint32_t>(step));
  return site.Bits(input, Positions{start + columns.Each() * distance});
}

// The row and the column of each lane. Adjacent positions take one division between them.
std::pair<U32, U32> SplitLanes(const std::string& name, int64_t width, const Positions& at) {
  Kernel& k = at.first.kernel();
  const Divisor divisor(k, name, width);
  const U32 row = divisor.Quotient(at.first);
  const U32 column = at.first - row * divisor.value();
  if (at.run == 1) return {row, column};
  const U32 along = column + k.Ramp(at.run);
  // In narrow rows both numbers are below 128, so a 16-bit reciprocal divides exactly.
  const U32 further = width >= at.run ? Select(along < divisor.value(), U32(0), U32(1))
                                      : along * k.Size(name + "_reciprocal", CeilDiv(1 << 16, width)) >> 16;
  return {row + further, along - further * divisor.value()};
}

// The same as ReadAlong, where `columns` count through the last two axes of `strides`.
U32 ReadNarrowRows(Site& site, int input, U32 start, const Strides& strides, const Positions& columns) {
  Kernel& k = site.kernel();
  const std::string name = absl::StrCat("input", input, "_narrow");
  const int64_t width = strides.dims.back();
  const int64_t across = strides.steps.back();
  const int64_t down = strides.steps.end()[-2];
  const auto [row, column] = SplitLanes(name, width, columns);
  const U32 row_start = start + row * k.Size(name + "_down", down);
  const U32 step = k.Size(name + "_across", across);
  const auto can_pick = [&](int64_t count) {
    return columns.run > 1 && PicksQuickly(k.features(), columns.run, count, BitsOf(site.TypeOf(input)));
  };
  const int64_t one_column = (RowsUnder(columns.run, width) - 1) * down + 1;
  const int64_t all_columns = one_column + (width - 1) * across;
  if (can_pick(all_columns))
    return site.Bits(input,
                     Positions{.first = row_start + column * step, .near = {{row_start[0], all_columns}}});
  if (!can_pick(one_column) || width > 3) return site.Bits(input, Positions{row_start + column * step});
  // The columns are planes, far apart.
  const Variable<uint32_t> result = k.Declare(U32(0).Broadcast(columns.run));
  k.For(0, width, 1, [&, own = column](U32 plane) {
    const Positions at = {.first = row_start + plane * step,
                          .near = {{row_start[0] + plane * step, one_column}}};
    result.Set(Select(own == plane, site.Bits(input, at), result.Get()));
  });
  return result.Get();
}

// Where the columns from `column` on meet the next cut, or the end of the row.
U32 EndOfColumns(const std::string& name, const Divisor& width, const std::vector<int64_t>& cuts,
                 U32 column) {
  U32 end = width.value();
  for (size_t i = cuts.size(); i-- > 0;) {
    const U32 cut = column.kernel().Size(absl::StrCat(name, "_cut", i), cuts[i]);
    end = Select(column < cut, cut, end);
  }
  return end;
}

}  // namespace

F32 Site::FloatOf(U32 bits, DataType type) {
  return type == DataType::kFloat16 ? HalfToFloat(bits) : FlushDenormal(Bitcast<F32>(bits));
}

U32 Site::Bits(int input, const Strides& strides) {
  if (strides.IsIdentity()) return Bits(input);
  const Strides merged = strides.Merged();
  const std::string name = absl::StrCat("input", input);
  const bool is_narrow = merged.HasNarrowRows();
  const int outer_axes = std::max(static_cast<int>(merged.dims.size()) - (is_narrow ? 2 : 1), 0);
  const int64_t step = merged.steps.empty() ? 0 : merged.steps.back();
  int64_t multiple = merged.offset;
  for (int axis = 0; axis < outer_axes; ++axis) multiple = std::gcd(multiple, merged.steps[axis]);
  const RowFunction read = [&](U32 row, const Positions& columns) {
    const U32 start = merged.Locate(kernel(), name, row, outer_axes);
    return is_narrow ? ReadNarrowRows(*this, input, start, merged, columns)
                     : ReadAlong(*this, input, start, multiple, step, columns);
  };
  return outer_axes == 0 ? read(0, at()) : ByRows(name + "_width", merged.RowWidth(), read);
}

U32 Site::ByRows(const std::string& name, int64_t width, const RowFunction& body,
                 const std::vector<int64_t>& cuts) {
  const Positions& all = at();
  if (all.row && all.row->width == width && cuts.empty())
    return body(all.row->index, {all.row->column, all.run, all.alignment});

  Kernel& k = kernel();
  const Divisor divisor(k, name, width);
  const auto split = [&](const Positions& part) {
    const U32 row = divisor.Quotient(part.Anchor());
    return body(row, part.Plus(0 - row * divisor.value(), width));
  };
  const U32 column = divisor.Remainder(all.Anchor());
  const auto room = [&] { return EndOfColumns(name, divisor, cuts, column) - column; };
  if (all.stretch && all.stretch->length) all.stretch->length->Set(Min(all.stretch->length->Get(), room()));
  if (all.stretch) return split(all);
  if (all.run == 1) return split({all.first});
  int64_t granule = width;
  for (const int64_t cut : cuts) granule = std::gcd(granule, cut);
  const bool is_within_one = all.row && granule % all.row->width == 0;
  if (is_within_one || std::gcd<int64_t>(all.alignment, granule) % all.run == 0) return split(all);
  const auto apart = [&] {
    const auto [rows, columns] = SplitLanes(name, width, all);
    return body(rows, {columns});
  };
  if (!branches() || width < 2 * all.run) return apart();

  const Variable<uint32_t> result = k.Declare(U32(0).Broadcast(all.run));
  k.If(
      room() >= all.run, [&] { result.Set(split(all)); }, [&] { result.Set(apart()); });
  return result.Get();
}

}  // namespace rung
