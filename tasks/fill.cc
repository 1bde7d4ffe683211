#include <rung/tasks/fill.h>

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/reference.h>

namespace rung {
namespace {

U32 FillRow(Site& site, const Shape& shape, U32 row, const Positions& columns) {
  Kernel& k = site.kernel();
  std::vector<U32> coordinates(shape.rank(), columns.Each());
  for (int axis = shape.rank() - 2; axis >= 0; --axis) {
    const Divisor size(k, absl::StrCat("size", axis), shape[axis]);
    coordinates[axis] = axis == 0 ? row : size.Remainder(row);
    row = size.Quotient(row);
  }
  const bool is_float = IsFloat(site.TypeOf(0));
  U32 sum = is_float ? Bitcast<U32>(site.Float(0, Positions{0})) : site.Bits(0, Positions{0});
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (is_float) {
      const F32 term = Opaque(ToFloat(Bitcast<I32>(coordinates[axis]))) * site.Float(1, Positions{axis});
      sum = Bitcast<U32>(FlushDenormal(Bitcast<F32>(sum) + term));
    } else {
      sum = sum + coordinates[axis] * site.Bits(1, Positions{axis});
    }
  }
  return sum;
}

absl::StatusOr<GPUOperation> CreateFill(const OperationDef& definition, const Shape& shape) {
  RUNG_RETURN_IF_ERROR(CheckOneType(definition));
  const DataType type = definition.inputs[0].type;
  if (!IsFloat(type) && type != DataType::kInt32)
    return Invalid("the value is ", NameOf(type), "; it must be a float or int32");
  const int64_t width = shape.rank() > 1 ? shape.dims().back() : 0;
  const auto body = [=](Site& site) {
    const auto fill = [&](U32 row, const Positions& columns) { return FillRow(site, shape, row, columns); };
    const U32 sum = width == 0 ? fill(0, site.at()) : site.ByRows("width", width, fill);
    return IsFloat(type) ? Bitcast<F32>(sum).any() : sum.any();
  };
  return FromFormula(definition, {type, shape},
                     {.name = "fill",
                      .access = {Access::kRepeatedly, Access::kRepeatedly},
                      .body = body,
                      .row_width = width,
                      .is_view = true});
}

void FillReference(const std::vector<HostTensor>& inputs, HostTensor& output) {
  const Strides dense = Strides::Dense(output.shape());
  const bool is_float = IsFloat(output.type());
  for (int64_t i = 0, count = output.size(); i < count; ++i) {
    float real = is_float ? reference::Read(inputs[0], 0) : 0;
    uint32_t integer = inputs[0].GetBits(0);
    for (size_t axis = 0; axis < dense.dims.size(); ++axis) {
      const int64_t coordinate = i / dense.steps[axis] % dense.dims[axis];
      if (is_float)
        real = FlushDenormal(real + static_cast<float>(coordinate) * reference::Read(inputs[1], axis));
      integer += coordinate * inputs[1].GetBits(axis);
    }
    is_float ? reference::Write(output, i, real) : output.SetBits(i, integer);
  }
}

}  // namespace

BoundOperation Fill(const std::vector<int64_t>& dims) {
  const auto shape = [dims](const Shapes& inputs) -> absl::StatusOr<PartialShape> {
    RUNG_ASSIGN_OR_RETURN(const Shape output, Shape::Create(dims));
    if (!inputs[0].Merge(PartialShape(std::vector<int64_t>(inputs[0].rank(), 1))))
      return Invalid("the value has shape ", inputs[0].ToString(), "; it must be one element");
    if (!inputs[1].Merge(PartialShape({std::ssize(dims)})))
      return Invalid("the steps have shape ", inputs[1].ToString(), "; there must be one for each of ",
                     dims.size(), " axes");
    return output;
  };
  return Bind(2, {shape, CreateFill, FillReference});
}

}  // namespace rung
