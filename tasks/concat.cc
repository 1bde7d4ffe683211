#include <rung/tasks/formula.h>
#include <rung/tasks/movement.h>
#include <rung/tasks/whole_words.h>

#include <numeric>

namespace rung {
namespace {

// An input's columns, where each row of the output is all that follows the axes before the joined one.
struct Part {
  int input;
  int64_t start;
  int64_t width;
};

std::vector<Part> PartsOf(const OperationDef& definition, int axis) {
  std::vector<Part> parts;
  int64_t start = 0;
  for (int input = 0; input < std::ssize(definition.inputs); ++input) {
    const Shape& shape = definition.inputs[input].shape;
    const AxisSplit split = shape.SplitAt(axis < 0 ? axis + shape.rank() : axis);
    if (shape.elements() > 0) parts.push_back({input, start, split.channels * split.inner});
    start += split.channels * split.inner;
  }
  return parts;
}

absl::StatusOr<PartialShape> ConcatShape(int axis, const Shapes& inputs) {
  if (inputs.empty()) return Invalid("there is nothing to concatenate");
  const int rank = inputs[0].rank();
  if (axis < -rank || axis >= rank) return Invalid("axis ", axis, " is not one of ", inputs[0].ToString());
  if (axis < 0) axis += rank;
  std::optional<PartialShape> others = PartialShape();
  int64_t length = 0;
  for (const PartialShape& input : inputs) {
    Dims dims = input.dims();
    const int64_t own = input.rank() == rank ? std::exchange(dims[axis], 0) : 0;
    others = others->Merge(PartialShape(dims));
    if (!others)
      return Invalid("cannot concatenate ", inputs[0].ToString(), " and ", input.ToString(), " along axis ",
                     axis);
    length = own < 0 || length < 0 ? PartialShape::kUnknown : std::min(length + own, Shape::kMaxElements + 1);
  }
  Dims dims = others->dims();
  dims[axis] = length;
  return PartialShape(dims);
}

U32 ReadParts(Site& site, const std::vector<Part>& parts, U32 row, const Positions& columns) {
  Kernel& k = site.kernel();
  const Variable<uint32_t> result = k.Declare(U32(0).Broadcast(columns.lanes()));
  for (const Part& part : parts) {
    const U32 width = k.Size(absl::StrCat("width", part.input), part.width);
    const Positions own = columns.Plus(0 - k.Size(absl::StrCat("start", part.input), part.start), part.start);
    if (own.first.lanes() == 1) {
      k.If(own.Anchor() < width,
           [&] { result.Set(site.Bits(part.input, own.Plus(row * width, part.width))); });
    } else {
      Positions at = {row * width + Min(own.first, width - 1)};
      if (site.at().run > 1)
        at.near = {row[0] * width,
                   RowsUnder(site.at().run, parts.back().start + parts.back().width) * part.width};
      result.Set(Select(own.first < width, site.Bits(part.input, at), result.Get()));
    }
  }
  return result.Get();
}

absl::StatusOr<GPUOperation> CreateConcat(int axis, const OperationDef& definition, const Shape& shape) {
  RUNG_RETURN_IF_ERROR(CheckOneType(definition));
  const std::vector<Part> parts = PartsOf(definition, axis);
  Formula formula = {.name = "concat", .access = std::vector(definition.inputs.size(), Access::kNever)};

  std::vector<int64_t> cuts;
  for (const Part& part : parts) {
    formula.access[part.input] = Access::kOnce;
    formula.row_width = std::gcd(formula.row_width, part.width);
    formula.parts.push_back(part.width);
    if (part.start > 0) cuts.push_back(part.start);
  }
  formula.body = [=](Site& site) {
    const auto read = [&](U32 row, const Positions& columns) { return ReadParts(site, parts, row, columns); };
    return site.ByRows("width", parts.back().start + parts.back().width, read, cuts).any();
  };
  const TensorDef output = {definition.inputs[0].type, shape};
  const bool moves_words =
      BitsOf(output.type) < 32 && shape.elements() > 0 && formula.row_width * BitsOf(output.type) % 32 == 0;
  RUNG_ASSIGN_OR_RETURN(GPUOperation operation, FromFormula(definition, output, std::move(formula)));
  if (!moves_words) return operation;
  const int64_t rows = shape.elements() / (parts.back().start + parts.back().width);
  OperationDef words;
  for (const Operand& input : definition.inputs) words.inputs.emplace_back(WordsOf(input, rows));
  return WithKernelsOf(CreateConcat(1, words, WordsOf(output, rows).shape), std::move(operation));
}

void ConcatReference(int axis, const std::vector<HostTensor>& inputs, HostTensor& output) {
  const int64_t rows = output.shape().SplitAt(axis < 0 ? axis + output.shape().rank() : axis).outer;
  for (int64_t row = 0, next = 0; row < rows; ++row) {
    for (const HostTensor& input : inputs) {
      const int64_t width = input.size() / rows;
      for (int64_t column = 0; column < width; ++column)
        output.SetBits(next++, input.GetBits(row * width + column));
    }
  }
}

}  // namespace

BoundOperation Concat(int axis) {
  return Bind(-1, {std::bind_front(ConcatShape, axis), std::bind_front(CreateConcat, axis),
                   std::bind_front(ConcatReference, axis)});
}

}  // namespace rung
