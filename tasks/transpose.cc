#include <rung/tasks/transpose.h>

#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/movement.h>
#include <rung/tasks/positions.h>
#include <rung/tasks/validation.h>

#include <absl/strings/str_join.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace rung {
namespace {

// Strides are in elements.
struct Axis {
  int64_t size;
  int64_t input_stride;
  int64_t output_stride;
};

// A batch of matrices, whose columns are adjacent in the input and whose rows are adjacent in the output.
struct Matrices {
  Axis rows;
  Axis columns;
  std::vector<Axis> batch;
  int per_word;
};

// In the output's order.
std::vector<Axis> MergedAxes(const Shape& shape, const std::vector<int>& order) {
  std::vector<Axis> axes;
  int64_t output_stride = shape.elements();
  for (const int from : order) {
    if (shape[from] == 1) continue;
    output_stride /= shape[from];
    Axis axis = {shape[from], shape.SplitAt(from).inner, output_stride};
    if (!axes.empty() && axes.back().input_stride == axis.size * axis.input_stride) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  return axes;
}

absl::StatusOr<Matrices> AsMatrices(const TensorDef& input, const std::vector<int>& order) {
  std::vector<int> all(input.shape.rank());
  std::iota(all.begin(), all.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), all.begin(), all.end()))
    return Invalid("[", absl::StrJoin(order, ","), "] is no order of the axes of ", input.ToString());
  RUNG_RETURN_IF_ERROR(CheckElementCount(input));
  if (BitsOf(input.type) < 8 || input.shape.elements() == 0)
    return Invalid(input.ToString(), " has no whole bytes to tile");
  std::vector<Axis> axes = MergedAxes(input.shape, order);
  if (axes.empty() || axes.back().input_stride == 1)
    return Invalid("the order [", absl::StrJoin(order, ","), "] keeps the innermost axis of ",
                   input.ToString());
  const Axis rows = axes.back();
  axes.pop_back();
  const auto innermost =
      std::find_if(axes.begin(), axes.end(), [](const Axis& a) { return a.input_stride == 1; });
  const Axis columns = *innermost;
  axes.erase(innermost);
  const int per_word = ElementsPerWord(input.type);
  for (const int64_t size : {rows.size, columns.size}) {
    if (size >= std::max(2 * per_word, 4)) continue;
    return Invalid("an innermost axis of ", size, " elements of ", NameOf(input.type),
                   " is too short to tile");
  }
  return Matrices{rows, columns, std::move(axes), per_word};
}

// Transposes the square of fields that each lane of `per_word` adjacent rows holds, by swapping ever smaller
// corners.
void TransposeFields(std::vector<U32>& rows, int per_word) {
  for (int distance = per_word / 2; distance >= 1; distance /= 2) {
    const int bits = 32 / per_word * distance;
    const uint32_t low = bits == 16 ? 0x0000ffff : 0x00ff00ff;
    for (int r = 0; r < std::ssize(rows); ++r) {
      if ((r & distance) != 0) continue;
      const U32 upper = rows[r];
      const U32 lower = rows[r + distance];
      rows[r] = (upper & low) | (lower << bits & ~low);
      rows[r + distance] = (upper >> bits & low) | (lower & ~low);
    }
  }
}

// The columns of a square tile, from its rows.
std::vector<U32> TransposeTile(std::vector<U32> rows, int per_word) {
  TransposeFields(rows, per_word);
  const int half = rows[0].lanes() / 2;
  // Each round turns one bit of the lane into one of the row. A new vector needs only two old ones.
  for (int round = 1; round <= half; round *= 2) {
    std::vector<U32> unzipped(rows.size());
    for (int r = 0; r < std::ssize(rows); ++r) {
      const int word = r / per_word;
      const int first = word % half * 2 * per_word + r % per_word;
      unzipped[r] =
          Generate(2, [&](int i) { return rows[first + i * per_word].Slice(word / half, half, 2); });
    }
    rows = std::move(unzipped);
  }
  return rows;
}

// A tile's rows are Launch::lanes words. An invocation takes a block of Launch::repeats tiles each way.
// The output's rows have `padded` elements.
absl::Status AddTiles(const Matrices& matrices, const TensorDef& def, int64_t padded, const BufferRef& target,
                      const DeviceInfo& device, const Launch& launch, Plan& plan) {
  const Axis rows = {padded, matrices.rows.input_stride};
  const auto padded_stride = [&](const Axis& axis) {
    return axis.output_stride / matrices.rows.size * padded;
  };
  const Axis& columns = matrices.columns;
  const int per_word = matrices.per_word;
  const int words = static_cast<int>(std::bit_floor<uint64_t>(
      std::min({int64_t{std::max(launch.lanes, 2)}, rows.size / per_word, columns.size / per_word})));
  const int side = words * per_word;
  const int block = side * launch.repeats;
  const int64_t row_blocks = std::max<int64_t>(rows.size / block, 1);
  const int64_t column_blocks = std::max<int64_t>(columns.size / block, 1);
  // On a GPU, 32 neighbours stand 8 across and 4 down, so that they read and write whole sectors of memory.
  const int across = launch.cooperative
                         ? static_cast<int>(std::bit_floor<uint64_t>(std::min<int64_t>(column_blocks, 8)))
                         : 1;

  Kernel k("transpose", device.target, launch.group_size);
  const Memory input = k.Input("input");
  const Memory output = k.Output("output");
  int64_t invocations = across;
  U32 rest = k.GlobalIndex() / across;
  const auto take = [&](const std::string& name, int64_t count) {
    const Divisor divisor(k, name, count);
    invocations *= count;
    return divisor.Remainder(std::exchange(rest, divisor.Quotient(rest)));
  };
  const U32 row_block = take("row_blocks", row_blocks);
  const U32 column_block =
      take("strips", CeilDiv(column_blocks, across)) * across + (k.GlobalIndex() & (across - 1));
  U32 input_start = k.Constant(U32(0));
  U32 output_start = input_start;
  for (int i = static_cast<int>(matrices.batch.size()) - 1; i >= 0; --i) {
    const Axis& axis = matrices.batch[i];
    const U32 index = take(absl::StrCat("size", i), axis.size);
    input_start = input_start + index * k.Size(absl::StrCat("input_stride", i), axis.input_stride);
    output_start = output_start + index * k.Size(absl::StrCat("output_stride", i), padded_stride(axis));
  }

  // The last block takes all that is left, and its last tile steps back to fit. So the words that are written
  // twice are written by one invocation.
  const auto for_each_tile = [&](const std::string& name, const Axis& axis, U32 index,
                                 const std::function<void(U32)>& body) {
    const U32 size = k.Size(name, axis.size);
    const U32 first = index * block;
    k.For(first, Select(first + 2 * block > size, size, first + block), side,
          [&](U32 start) { body(Min(start, size - side)); });
  };
  const U32 input_stride = k.Size("input_stride", rows.input_stride);
  const U32 output_stride = k.Size("output_stride", padded_stride(columns));
  k.If(rest == 0 && column_block < k.Size("column_blocks", column_blocks), [&] {
    for_each_tile("columns", columns, column_block, [&](U32 column) {
      for_each_tile("rows", rows, row_block, [&](U32 row) {
        std::vector<U32> tile(side);
        for (int i = 0; i < side; ++i) {
          const U32 line = padded == matrices.rows.size
                               ? row + i
                               : Min(row + i, k.Size("last_row", matrices.rows.size - 1));
          const U32 at = input_start + line * input_stride + column;
          tile[i] = LoadWords(input, def.type, {at, side, static_cast<int>(std::gcd(columns.size, side))});
          // A CPU cannot follow so many streams by itself. The next column of tiles needs this line.
          input.Prefetch(at / per_word + 16);
        }
        tile = TransposeTile(tile, per_word);
        for (int i = 0; i < side; ++i) {
          const U32 at = output_start + (column + i) * output_stride + row;
          if (padded % side == 0) {
            output.Store(at / side, tile[i]);
          } else if (padded % per_word == 0) {
            output.StoreUnaligned(at / per_word, tile[i]);
          } else {
            output.StoreFields(at * (4 / per_word), tile[i], 32);
          }
        }
      });
    });
  });
  if (padded % per_word != 0)
    k.If(k.GlobalIndex() == 0,
         [&] { ClearPadding(output, def.type, k.Size("elements", def.shape.elements())); });
  return plan.AddStep(k, {BufferRef::Input(0, def), target}, invocations);
}

// Output rows that are not whole words share words between invocations. Unless the device stores bytes, they
// are padded, and then cut to length.
absl::Status PlanTranspose(const Matrices& matrices, const TensorDef& def, const DeviceInfo& device,
                           const Launch& launch, Plan& plan) {
  const int64_t length = matrices.rows.size;
  const int64_t padded =
      CanStoreAnywhere(device.target.features, def.type) ? length : RoundUp(length, matrices.per_word);
  if (padded == length)
    return AddTiles(matrices, def, padded, BufferRef::Output(0, def), device, launch, plan);
  const int64_t lines = def.shape.elements() / length;
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({lines, padded}));
  const TensorDef wide = {def.type, shape};
  RUNG_ASSIGN_OR_RETURN(const GPUOperation cut, Slice({0, 0}, {lines, length}, {1, 1}).create({{wide}}));
  const BufferRef scratch = plan.AddScratch(wide.device_bytes());
  RUNG_RETURN_IF_ERROR(AddTiles(matrices, def, padded, scratch, device, launch, plan));
  const size_t first = plan.steps.size();
  RUNG_RETURN_IF_ERROR(cut.plan(device, cut.launches(device)[0], plan));
  for (size_t step = first; step < plan.steps.size(); ++step) plan.steps[step].bindings[0] = scratch;
  return absl::OkStatus();
}

std::vector<Launch> TransposeLaunches(const DeviceInfo& device, int per_word) {
  // A CPU shuffles 8 words faster than 16, and a large block uses each line and page that it touches.
  if (device.is_software() && device.target.language == Language::kOpenCl)
    return {{1, 8, 16, false}, {1, 8, 4, false}};
  // 16 bytes at a time, though for bytes that takes 64 registers, which phones lack.
  const int words = per_word == 4 && !HasManyRegisters(device.family) ? 2 : 4;
  const int group_size = std::min<int>(std::bit_floor<unsigned>(device.target.limits.group_size), 128);
  return {{group_size, words, 1}, {group_size, 6 - words, 1}};
}

}  // namespace

absl::StatusOr<GPUOperation> CreateTranspose(const OperationDef& definition, const std::vector<int>& order) {
  RUNG_RETURN_IF_ERROR(CheckInputCount(definition.inputs.size(), 1));
  const TensorDef input(definition.inputs[0]);
  RUNG_ASSIGN_OR_RETURN(const Matrices matrices, AsMatrices(input, order));
  std::vector<int64_t> dims(order.size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = input.shape[order[i]];
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims));
  return GPUOperation{
      .name = absl::StrCat("transpose_", absl::StrJoin(order, "_")),
      .definition = definition,
      .outputs = {{input.type, shape}},
      .launches = [per_word = matrices.per_word](
                      const DeviceInfo& device) { return TransposeLaunches(device, per_word); },
      .plan = std::bind_front(PlanTranspose, matrices, input),
      .least_bytes = 2 * input.bytes()};
}

bool IsWorthTiling(const TensorDef& input, const std::vector<int>& order) {
  // Below this a dispatch costs more than the work, and a gather has more invocations to share it.
  constexpr int64_t kLeastElements = 4096;
  return input.shape.elements() >= kLeastElements && AsMatrices(input, order).ok();
}

}  // namespace rung
