#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/movement.h>

namespace rung {
namespace {

// The data is [outer, addressed..., inner], the indices [count, addressed.size()], and the output
// [outer, count, inner].
struct GatherSizes {
  GatherSizes(int axis, const Shape& data, const Shape& indices)
      : addressed(data.dims().begin() + axis, data.dims().begin() + axis + indices.dims().back()),
        count(indices.elements() / std::ssize(addressed)),
        inner(data.SplitAt(axis + static_cast<int>(addressed.size()) - 1).inner) {}

  Dims addressed;
  int64_t count;
  int64_t inner;
};

absl::StatusOr<PartialShape> GatherShape(int axis, const Shapes& inputs) {
  const Dims& data = inputs[0].dims();
  const Dims& indices = inputs[1].dims();
  if (axis < 0 || indices.empty() || indices.back() < 1 || indices.back() > std::ssize(data) - axis) {
    return Invalid("the last axis of the indices, ", inputs[1].ToString(), ", must count axes of ",
                   inputs[0].ToString(), " from axis ", axis);
  }
  Dims dims(data.begin(), data.begin() + axis);
  dims.insert(dims.end(), indices.begin(), indices.end() - 1);
  dims.insert(dims.end(), data.begin() + axis + indices.back(), data.end());
  if (dims.size() > Shape::kMaxRank)
    return Invalid("the result's rank is over the limit of ", Shape::kMaxRank);
  return PartialShape(dims);
}

// The row of the data for a row of the output.
U32 SourceRow(Site& site, const GatherSizes& sizes, U32 row) {
  Kernel& k = site.kernel();
  const Divisor count(k, "count", sizes.count);
  U32 source = count.Quotient(row);
  const U32 first_index = (row - source * count.value()) * sizes.addressed.size();
  for (size_t i = 0; i < sizes.addressed.size(); ++i) {
    const U32 size = k.Size(absl::StrCat("size", i), sizes.addressed[i]);
    source = source * size + Min(Bitcast<U32>(Max(site.Int(1, Positions{first_index + i}), 0)), size - 1);
  }
  return source;
}

// Along the last axis, the indices are adjacent and all point into one row.
U32 PickColumns(Site& site, const GatherSizes& sizes, U32 row, const Positions& columns) {
  const U32 size = site.kernel().Size("size", sizes.addressed[0]);
  Positions at = {row * size + Min(Bitcast<U32>(Max(site.Int(1, columns), 0)), size - 1)};
  if (row.lanes() == 1) at.near = {row * size, sizes.addressed[0]};
  return site.Bits(0, at);
}

absl::StatusOr<GPUOperation> CreateGather(int axis, const OperationDef& definition, const Shape& shape) {
  RUNG_RETURN_IF_ERROR(
      CheckInputs(definition, {{"the data", Accepts::kAnything}, {"the indices", Accepts::kInt32}}));
  const Operand& data = definition.inputs[0];
  if (data.shape.elements() == 0 && shape.elements() > 0)
    return Invalid("there is nothing to gather in ", data.ToString());
  const GatherSizes sizes(axis, data.shape, definition.inputs[1].shape);
  const bool picks_columns = sizes.inner == 1 && sizes.addressed.size() == 1;
  const auto body = [sizes, picks_columns](Site& site) {
    if (picks_columns)
      return site.ByRows("count", sizes.count, std::bind_front(PickColumns, std::ref(site), sizes)).any();
    if (sizes.inner == 1) return site.Bits(0, Positions{SourceRow(site, sizes, site.at().Each())}).any();
    const auto read = [&](U32 row, const Positions& columns) {
      const U32 start = SourceRow(site, sizes, row) * site.kernel().Size("inner", sizes.inner);
      return site.Bits(0, columns.Plus(start, sizes.inner));
    };
    return site.ByRows("inner", sizes.inner, read).any();
  };
  const bool repeats = shape.elements() > data.shape.elements();
  return FromFormula(definition, {data.type, shape},
                     {.name = "gather",
                      .access = {repeats ? Access::kRepeatedly : Access::kOnce, Access::kRepeatedly},
                      .body = body,
                      .row_width = picks_columns      ? sizes.count
                                   : sizes.inner == 1 ? 0
                                                      : sizes.inner,
                      .jumps = sizes.inner > 1});
}

void GatherReference(int axis, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const GatherSizes sizes(axis, inputs[0].shape(), inputs[1].shape());
  for (int64_t row = 0, rows = output.size() / sizes.inner; row < rows; ++row) {
    int64_t source = row / sizes.count;
    int64_t index = row % sizes.count * std::ssize(sizes.addressed);
    for (const int64_t size : sizes.addressed)
      source = source * size + std::clamp<int64_t>(inputs[1].GetInt(index++), 0, size - 1);
    for (int64_t i = 0; i < sizes.inner; ++i)
      output.SetBits(row * sizes.inner + i, inputs[0].GetBits(source * sizes.inner + i));
  }
}

}  // namespace

BoundOperation Gather(int axis) {
  return Bind(2, {std::bind_front(GatherShape, axis), std::bind_front(CreateGather, axis),
                  std::bind_front(GatherReference, axis)});
}

}  // namespace rung
