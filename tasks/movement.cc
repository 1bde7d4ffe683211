#include <rung/tasks/movement.h>

#include <rung/tasks/element_access.h>
#include <rung/tasks/formula.h>
#include <rung/tasks/transpose.h>
#include <rung/tasks/whole_words.h>

#include <absl/strings/str_join.h>

#include <numeric>

namespace rung {
namespace {

std::string TextOf(const Dims& dims) { return absl::StrCat("[", absl::StrJoin(dims, ","), "]"); }

using ShapeFunction = std::function<absl::StatusOr<PartialShape>(const PartialShape&)>;
using StridesFunction = std::function<Strides(const Shape& input, const Shape& output)>;

absl::StatusOr<GPUOperation> CreateView(const char* name, const Operand& input, const Shape& output,
                                        const Strides& strides) {
  Formula formula = {.name = name, .is_view = true};
  const Reading read = formula.ReadInput(input, strides);
  formula.body = [read](Site& site) { return read(site).any(); };
  return FromFormula({{input}}, {input.type, output}, std::move(formula));
}

// A layer whose every element is the input's at the position that some strides give.
LayerTask View(const char* name, const ShapeFunction& shape, const StridesFunction& strides) {
  const auto create = [=](const OperationDef& definition, const Shape& output) {
    const Operand& input = definition.inputs[0];
    Strides map = strides(input.shape, output).Merged();
    absl::StatusOr<GPUOperation> operation = CreateView(name, input, output, map);
    // On its own, a view that moves whole words need not take them apart.
    const int per_word = ElementsPerWord(input.type);
    int64_t granule = map.dims.empty() || map.steps.back() != 1 ? 1 : std::gcd(map.offset, map.dims.back());
    for (size_t axis = 0; axis + 1 < map.steps.size(); ++axis) granule = std::gcd(granule, map.steps[axis]);
    if (!operation.ok() || per_word == 1 || granule % per_word != 0 || input.constant) return operation;
    map.offset /= per_word;
    map.dims.back() /= per_word;
    for (size_t axis = 0; axis + 1 < map.steps.size(); ++axis) map.steps[axis] /= per_word;
    return WithKernelsOf(CreateView(name, WordsOf(input), WordsOf({input.type, output}).shape, map),
                         *std::move(operation));
  };
  const auto reference = [=](const std::vector<HostTensor>& inputs, HostTensor& output) {
    const Strides map = strides(inputs[0].shape(), output.shape()).Merged();
    if (map.IsIdentity() && BitsOf(output.type()) >= 8) {
      std::copy_n(inputs[0].bytes().begin(), output.bytes().size(), output.bytes().begin());
      return;
    }
    for (int64_t i = 0, count = output.size(); i < count; ++i)
      output.SetBits(i, inputs[0].GetBits(map.Locate(i)));
  };
  return {[=](const Shapes& inputs) { return shape(inputs[0]); }, create, reference};
}

// The number of elements along the known dimensions.
absl::StatusOr<int64_t> KnownElements(Dims dims) {
  std::erase(dims, PartialShape::kUnknown);
  RUNG_ASSIGN_OR_RETURN(const Shape known, Shape::Create(dims));
  return known.elements();
}

absl::StatusOr<PartialShape> ReshapeShape(const Dims& asked, const PartialShape& input) {
  const auto refuse = [&](const char* why) {
    return Invalid("cannot reshape ", input.ToString(), " to ", TextOf(asked), ": ", why);
  };
  if (asked.size() > Shape::kMaxRank) return refuse("the rank is over the limit of 8");
  if (std::count(asked.begin(), asked.end(), -1) > 1) return refuse("only one dimension can be -1");
  // An unknown dimension that is copied stands on both sides, and so counts on neither.
  Dims dims = asked;
  int64_t unknown = std::count(input.dims().begin(), input.dims().end(), PartialShape::kUnknown);
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    if (asked[axis] < -1) return refuse("a dimension is below -1");
    if (asked[axis] != 0) continue;
    if (axis >= input.rank()) return refuse("a 0 has no dimension to copy");
    dims[axis] = input.dims()[axis];
    if (dims[axis] < 0) --unknown;
  }
  RUNG_ASSIGN_OR_RETURN(const int64_t have, KnownElements(input.dims()));
  RUNG_ASSIGN_OR_RETURN(const int64_t given, KnownElements(dims));
  const auto inferred = std::find(asked.begin(), asked.end(), -1);
  if (inferred == asked.end()) {
    const bool can_match = unknown > 0 && have != 0 ? given % have == 0 : given == have;
    if (!can_match) return refuse("the numbers of elements differ");
  } else if (unknown == 0) {
    // Beside a copied 0 any size would do, so the other dimensions decide.
    const auto without_copies = [&](Dims all) {
      for (int axis = 0; axis < std::ssize(asked); ++axis) {
        if (asked[axis] == 0) all[axis] = 1;
      }
      return KnownElements(all);
    };
    RUNG_ASSIGN_OR_RETURN(const int64_t rest, without_copies(input.dims()));
    RUNG_ASSIGN_OR_RETURN(const int64_t taken, without_copies(dims));
    if (rest % taken != 0) return refuse("the elements do not divide evenly");
    dims[inferred - asked.begin()] = rest / taken;
  }
  return PartialShape(dims);
}

absl::StatusOr<PartialShape> TransposeShape(const Dims& order, const PartialShape& input) {
  Dims axes(input.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()))
    return Invalid(TextOf(order), " is no order of the axes of ", input.ToString());
  for (int axis = 0; axis < input.rank(); ++axis) axes[axis] = input.dims()[order[axis]];
  return PartialShape(axes);
}

absl::StatusOr<PartialShape> SliceShape(const Dims& begin, const Dims& size, const Dims& stride,
                                        const PartialShape& input) {
  for (const Dims& list : {begin, size, stride}) {
    if (std::ssize(list) != input.rank())
      return Invalid("begin, size and stride need a number for each axis of ", input.ToString(), "; got ",
                     TextOf(list));
    if (std::any_of(list.begin(), list.end(), [](int64_t n) { return n < INT32_MIN || n > INT32_MAX; }))
      return Invalid(TextOf(list), " does not fit int32");
  }
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t last = begin[axis] + (size[axis] - 1) * stride[axis];
    const int64_t limit = input.dims()[axis] < 0 ? INT32_MAX : input.dims()[axis];
    if (size[axis] < 0 ||
        (size[axis] > 0 && (std::min(begin[axis], last) < 0 || std::max(begin[axis], last) >= limit))) {
      return Invalid(size[axis], " elements from ", begin[axis], " at a stride of ", stride[axis],
                     " do not lie within axis ", axis, " of ", input.ToString());
    }
  }
  return PartialShape(size);
}

absl::StatusOr<PartialShape> BroadcastToShape(const Dims& dims, const PartialShape& input) {
  RUNG_RETURN_IF_ERROR(Shape::Create(dims).status());
  bool fits = input.rank() <= std::ssize(dims);
  for (int axis = 0; fits && axis < input.rank(); ++axis) {
    const int64_t own = input.dims()[axis];
    fits = own < 0 || own == 1 || own == dims[dims.size() - input.rank() + axis];
  }
  if (!fits) return Invalid("cannot broadcast ", input.ToString(), " to ", TextOf(dims));
  return PartialShape(dims);
}

}  // namespace

BoundOperation Identity() {
  return Bind(1, View(
                     "copy", [](const PartialShape& input) { return input; }, Strides::Broadcast));
}

BoundOperation Reshape(const Dims& dims) {
  return Bind(1, View("reshape", std::bind_front(ReshapeShape, dims),
                      [](const Shape&, const Shape& output) { return Strides::Dense(output); }));
}

BoundOperation Transpose(const Dims& order) {
  LayerTask task = View("transpose", std::bind_front(TransposeShape, order),
                        [order](const Shape& input, const Shape& output) {
                          const Strides dense = Strides::Dense(input);
                          Strides strides = Strides::Dense(output);
                          for (size_t axis = 0; axis < order.size(); ++axis)
                            strides.steps[axis] = dense.steps[order[axis]];
                          return strides;
                        });
  task.create = [order = std::vector<int>(order.begin(), order.end()), by_indexing = task.create](
                    const OperationDef& definition, const Shape& output) -> absl::StatusOr<GPUOperation> {
    RUNG_ASSIGN_OR_RETURN(GPUOperation indexing, by_indexing(definition, output));
    if (!IsWorthTiling(definition.inputs[0], order)) return indexing;
    RUNG_ASSIGN_OR_RETURN(GPUOperation tiling, CreateTranspose(definition, order));
    // Tiles may need a padded copy, up to half as large again.
    tiling.plan = [tiles = tiling.plan, indexing](const DeviceInfo& device, const Launch& launch,
                                                  Plan& plan) {
      const TensorDef& def = indexing.outputs[0];
      const bool fits = CanStoreAnywhere(device.target.features, def.type) ||
                        def.shape.dims().back() % ElementsPerWord(def.type) == 0 ||
                        def.bytes() / 2 * 3 <= std::min<int64_t>(device.max_binding_bytes, INT32_MAX);
      return fits ? tiles(device, launch, plan) : indexing.plan(device, indexing.launches(device)[0], plan);
    };
    return tiling;
  };
  return Bind(1, task);
}

BoundOperation Slice(const Dims& begin, const Dims& size, const Dims& stride) {
  return Bind(1, View("slice", std::bind_front(SliceShape, begin, size, stride),
                      [=](const Shape& input, const Shape& output) {
                        if (output.elements() == 0) return Strides::Dense(output);
                        Strides strides = {size, Strides::Dense(input).steps};
                        for (size_t axis = 0; axis < size.size(); ++axis) {
                          strides.offset += begin[axis] * strides.steps[axis];
                          strides.steps[axis] *= stride[axis];
                        }
                        return strides;
                      }));
}

BoundOperation BroadcastTo(const Dims& dims) {
  return Bind(1, View("broadcast", std::bind_front(BroadcastToShape, dims), Strides::Broadcast));
}

}  // namespace rung
