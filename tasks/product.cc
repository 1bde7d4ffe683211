#include <rung/tasks/product.h>

#include <rung/codegen/packing.h>
#include <rung/tasks/evaluator.h>
#include <rung/tasks/product_kernel.h>
#include <rung/tasks/product_launch.h>

namespace rung {
namespace {

ProductSize SizeOf(const OperationDef& definition, const ProductSpec& spec) {
  const Shape& lhs = definition.inputs[0].shape;
  return {lhs[0], lhs[1], definition.inputs[spec.weights.weights].shape[1]};
}

// The greatest |value - offset| for a value from `lowest` to `highest`, over all the offsets.
int64_t GreatestDistance(int64_t lowest, int64_t highest, const HostTensor& offsets) {
  int64_t distance = 0;
  for (int64_t i = 0, count = offsets.size(); i < count; ++i)
    distance = std::max({distance, highest - offsets.GetInt(i), offsets.GetInt(i) - lowest});
  return distance;
}

absl::Status CheckDepth(const OperationDef& definition, const ProductSpec& spec) {
  const DataType type = definition.inputs[0].type;
  const std::optional<HostTensor>& zero_points = definition.inputs[*spec.weights.zero_points].constant;
  const int64_t zero_point = spec.lhs_zero_point;
  // The kernel sums the bytes as they are stored, which may be unsigned, before it takes the zero points off.
  const int64_t left =
      IsFloat(type) ? 255
                    : std::max({int64_t{255}, HighestOf(type) - zero_point, zero_point - LowestOf(type)});
  const int64_t right = zero_points ? std::max<int64_t>(GreatestDistance(-128, 127, *zero_points), 128) : 255;
  int64_t room = INT32_MAX;
  if (spec.weights.bias && definition.inputs[*spec.weights.bias].constant)
    room -= GreatestDistance(0, 0, *definition.inputs[*spec.weights.bias].constant);
  const int64_t limit = std::max<int64_t>(room, 0) / left / right;
  const int64_t depth = SizeOf(definition, spec).depth;
  if (depth <= limit) return absl::OkStatus();
  return OverLimit("K is ", depth, "; with these zero points", spec.weights.bias ? " and this bias" : "",
                   " an int32 sum could overflow above the limit of ", limit);
}

// Narrows a word for each element to `bits`.
absl::Status AddNarrowing(const BufferRef& fields, int64_t elements, int bits, const BufferRef& output,
                          const DeviceInfo& device, const Launch& launch, Plan& plan) {
  const int per_word = 32 / bits;
  const int lanes = launch.cooperative ? per_word : kMaxLanes;
  Kernel k("narrow_results", device.target,
           launch.cooperative ? launch.group_size : std::min(64, device.target.limits.group_size));
  const Memory source = k.Input("fields");
  const Memory target = k.Output("output");
  const U32 count = k.Size("elements", elements);
  const U32 first = k.GlobalIndex() * lanes;
  k.If(
      first + lanes <= count,
      [&] { target.Store(k.GlobalIndex(), Pack(source.Load(k.GlobalIndex(), lanes), bits)); },
      [&] {
        k.For(first, count, per_word, [&](U32 start) {
          const U32 positions = start + k.Ramp(per_word);
          target.Store(start / per_word,
                       Pack(Select(positions < count, source.Gather(Min(positions, count - 1)), 0), bits));
        });
      });
  return plan.AddStep(k, {fields, output}, CeilDiv(elements, lanes));
}

// The most rows for which the activations and the output each fit a binding, and the next rows are aligned.
absl::StatusOr<int64_t> RowsPerPass(const ProductSize& size, const DeviceInfo& device) {
  // A packed row has at most 36 words more than K, in padding and facts.
  const int64_t fitting = WindowElements(device, 32) / std::max(size.depth + 36, size.columns);
  if (RoundUp(size.rows, kMaxLanes) <= fitting) return size.rows;
  if (fitting >= 2 * device.binding_alignment) return RoundDown(fitting, 2 * device.binding_alignment);
  return OverLimit("with K = ", size.depth, " and N = ", size.columns, ", the device's limit is ",
                   RoundDown(fitting, kMaxLanes), " rows");
}

absl::Status PlanProduct(const OperationDef& definition, const ProductSpec& spec, const Expression* fused,
                         const TensorDef& output, const DeviceInfo& device, Launch launch, Plan& plan) {
  const ProductSize size = SizeOf(definition, spec);
  if (output.shape.elements() == 0) return absl::OkStatus();
  launch.tile = FitTile(launch, output.type, spec.weights.block_scales.has_value());
  const int lanes = launch.lanes = std::min(launch.tile.columns, kMaxLanes);
  const int column_step = std::max(launch.tile.columns, kWeightPanel);
  const int64_t all_lines = RoundUp(size.columns, column_step);
  const PackedMatrix form = FormOfWeights(definition, spec.weights);
  const int64_t lines_per_part = RoundDown(WindowElements(device, 8) / form.BytesPerLine(), column_step);
  if (lines_per_part == 0)
    return OverLimit("with K = ", size.depth, ", ", column_step,
                     " columns are over the device's limit for one buffer");
  std::vector<PackedMatrix> weights;
  for (int64_t first = 0; first < all_lines; first += lines_per_part) {
    weights.push_back(form.WithLines(std::min(lines_per_part, all_lines - first), plan));
    RUNG_RETURN_IF_ERROR(PackWeights(definition, spec.weights, weights.back(), first, device, launch, plan));
  }
  const AxisSplit channels =
      spec.epilogue.parameters.axis < 0 ? AxisSplit() : AxisSplit{.channels = size.columns};
  RUNG_ASSIGN_OR_RETURN(const ParameterTable table,
                        ParameterTable::Create(definition, spec.epilogue.parameters, channels, device,
                                               {launch.group_size, lanes}, plan));

  // Rows that are not whole words would share words between invocations, so they go through scratch.
  const bool shares_words = size.columns * BitsOf(output.type) % 32 != 0;
  RUNG_ASSIGN_OR_RETURN(const int64_t rows_per_pass, RowsPerPass(size, device));
  const BufferRef fields = shares_words ? plan.AddScratch(4 * rows_per_pass * size.columns) : BufferRef();
  const PackedMatrix activations =
      FormOfActivations(form, spec.weights.block_scales.has_value(), launch.tile.rows)
          .WithLines(RoundUp(rows_per_pass, launch.tile.rows), plan);
  const Operand& lhs = definition.inputs[0];
  for (int64_t first_row = 0; first_row < size.rows; first_row += rows_per_pass) {
    const int64_t rows = std::min(rows_per_pass, size.rows - first_row);
    const auto rows_of = [&](const BufferRef& whole, int64_t row_bits) {
      return whole.Window(first_row * row_bits / 8, RoundUp(rows * row_bits, 32) / 8);
    };
    const Activations source = {rows_of(BufferRef::Input(0, lhs), size.depth * BitsOf(lhs.type)), lhs.type,
                                spec.lhs_zero_point, rows, size.depth};
    RUNG_RETURN_IF_ERROR(PackActivations(source, activations, device, launch, plan));
    const BufferRef results = rows_of(BufferRef::Output(0, output), size.columns * BitsOf(output.type));
    for (size_t part = 0; part < weights.size(); ++part) {
      const ProductPart product = {.activations = activations,
                                   .weights = weights[part],
                                   .epilogue = spec.epilogue,
                                   .parameters = table,
                                   .scales_rows = IsFloat(lhs.type),
                                   .block_size = spec.weights.block_size,
                                   .output = shares_words ? fields : results,
                                   .stored_bits = shares_words ? 32 : BitsOf(output.type),
                                   .rows = rows,
                                   .columns = size.columns,
                                   .first_column = static_cast<int64_t>(part) * lines_per_part,
                                   .fused = fused,
                                   .own_inputs = static_cast<int>(definition.inputs.size()),
                                   .first_row = first_row};
      RUNG_RETURN_IF_ERROR(AddProductKernel(product, device, launch, plan));
    }
    if (shares_words)
      RUNG_RETURN_IF_ERROR(
          AddNarrowing(fields, rows * size.columns, BitsOf(output.type), results, device, launch, plan));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PartialShape> ProductShape(const PartialShape& lhs, const PartialShape& rhs) {
  const PartialShape matrix({PartialShape::kUnknown, PartialShape::kUnknown});
  const std::optional<PartialShape> left = matrix.Merge(lhs);
  const std::optional<PartialShape> right = matrix.Merge(rhs);
  if (!left || !right)
    return Invalid("lhs has shape ", lhs.ToString(), " and rhs ", rhs.ToString(), "; both must have rank 2");
  if (!PartialShape({left->dims()[1]}).Merge(PartialShape({right->dims()[0]}))) {
    return Invalid("lhs has shape ", lhs.ToString(), " and rhs ", rhs.ToString(),
                   "; the inner dimensions must be equal");
  }
  return PartialShape({left->dims()[0], right->dims()[1]});
}

absl::StatusOr<GPUOperation> Product(const OperationDef& definition, const ProductSpec& spec) {
  const ProductSize size = SizeOf(definition, spec);
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({size.rows, size.columns}));
  const TensorDef output = {spec.epilogue.output_type, shape};
  int64_t least_bytes = output.bytes();
  for (const Operand& input : definition.inputs) least_bytes += input.bytes();
  for (const TensorDef& tensor :
       {output, TensorDef(definition.inputs[0]), TensorDef(definition.inputs[spec.weights.weights])}) {
    RUNG_RETURN_IF_ERROR(CheckElementCount(tensor));
  }
  const bool sums_floats = spec.weights.block_scales.has_value();
  if (!sums_floats) RUNG_RETURN_IF_ERROR(CheckDepth(definition, spec));
  GPUOperation operation = {
      .name = spec.epilogue.name,
      .definition = definition,
      .outputs = {output},
      .launches = [=](const DeviceInfo& device) { return ProductLaunches(device, size, sums_floats); },

      .least_bytes = least_bytes,
      .operations = 2 * size.rows * size.depth * size.columns};
  return TakingEpilogues(std::move(operation), std::bind_front(PlanProduct, definition, spec),
                         IsKnownToHost(definition, spec.epilogue.parameters) ? 2 : 3);
}

}  // namespace rung
