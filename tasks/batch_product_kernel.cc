#include <rung/tasks/batch_product_kernel.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/evaluator.h>
#include <rung/tasks/product_kernel.h>
#include <rung/tasks/sum_tile.h>

#include <numeric>

namespace rung {
namespace {

// Joins each four rows of bytes into one row of words, with signed bytes as Dot wants them.
absl::StatusOr<BufferRef> InterleaveRows(const TensorDef& right, const DeviceInfo& device,
                                         const Launch& launch, Plan& plan) {
  const int64_t width = right.shape.dims().back();
  const int64_t rows = right.shape.elements() / width / 4;
  const int lanes = std::min<int>(launch.cooperative ? 4 : kMaxLanes, std::bit_floor<uint64_t>(width));
  const int alignment = static_cast<int>(std::gcd<int64_t>(width, lanes));
  // On a GPU an invocation takes one vector. On a CPU it takes whole rows.
  const int64_t members = launch.cooperative ? std::max<int64_t>(width / lanes, 1) : 1;
  const int rows_each = launch.cooperative ? 1 : 16;
  const BufferRef words = plan.AddScratch(right.device_bytes());
  Kernel k("interleave_rows", device.target, launch.group_size);
  const Memory source = k.Input("bytes");
  const Memory target = k.Output("words");
  const Divisor across(k, "members", members);
  const U32 size = k.Size("width", width);
  const U32 first_row = across.Quotient(k.GlobalIndex()) * rows_each;
  const U32 member = across.Remainder(k.GlobalIndex());
  // The last member takes all that is left, and its last vector steps back to fit.
  const U32 end = Select(member + 1 == across.value(), size, (member + 1) * lanes);
  k.For(first_row, Min(first_row + rows_each, k.Size("rows", rows)), 1, [&](U32 row) {
    k.For(member * lanes, end, lanes, [&](U32 next) {
      const U32 column = Min(next, size - lanes);
      U32 word = k.Constant(U32(FlipOf(ShiftToRightOfDot(right.type))));
      for (int i = 0; i < 4; ++i)
        word = word ^ LoadBits(source, DataType::kUint8, {(row * 4 + i) * size + column, lanes, alignment})
                          << 8 * i;
      const U32 first = row * size + column;
      alignment == lanes ? target.Store(first / lanes, word) : target.StoreUnaligned(first, word);
    });
  });
  RUNG_RETURN_IF_ERROR(
      plan.AddStep(k, {BufferRef::Input(1, right), words}, CeilDiv(rows, rows_each) * members));
  return words;
}

// Each matrix of the output is padded to whole tiles of rows. The last vector of a row overlaps the one
// before.
class BatchProductKernel {
 public:
  BatchProductKernel(const BatchProductSpec& spec, const DeviceInfo& device, const Launch& launch)
      : spec_(spec),
        launch_(launch),
        is_float_(IsFloat(spec.left.type)),
        per_word_(ElementsPerWord(spec.left.type)),
        height_(spec.output.dims().end()[-2]),
        width_(spec.output.dims().back()),
        words_(spec.left.shape.dims().back() / per_word_),
        alignment_(static_cast<int>(std::gcd<int64_t>(width_, launch.lanes))),
        k_("batch_product", device.target, launch.group_size),
        tile_(k_, launch, spec.output.elements() / width_ / height_ * RoundUp(height_, launch.tile.rows),
              RoundUp(width_, launch.tile.columns), is_float_),
        left_(k_.Input("left")),
        right_(k_.Input("right")),
        output_(k_.Output("output")) {}

  absl::Status AddTo(Plan& plan, const BufferRef& right, const Expression* epilogue,
                     const TensorDef& output) {
    std::vector<BufferRef> bindings = {BufferRef::Input(0, spec_.left), right, BufferRef::Output(0, output)};
    std::optional<Evaluator> evaluator;
    if (epilogue)
      evaluator.emplace(k_, *epilogue, Evaluator::Setting{.branches = !launch_.cooperative, .own_inputs = 2},
                        plan, bindings);
    const U32 width = k_.Size("width", width_);
    const auto finish = [&](U32 padded_row, U32 line, U32 sum) {
      const U32 row = FirstRow() + (padded_row - tile_.row());
      const U32 column = ColumnOf(line);
      const Positions at = {row * width + column, tile_.lanes(), alignment_, {{width_, row, column}}};
      const U32 bits = is_float_ ? Bitcast<U32>(Canonical(Bitcast<F32>(sum))) : sum;
      StoreResults(output_, output.type, at, line - column,
                   evaluator ? evaluator->Evaluate(at, bits)[0] : bits);
    };
    const int64_t invocations = tile_.Build({.alone = [&] { Accumulate(); },
                                             .is_wanted = [&](U32 line) { return line < width; },
                                             .end_of_rows = [&] { return tile_.row() + RowsLeft(); },
                                             .finish = finish});
    return plan.AddStep(k_, std::move(bindings), invocations);
  }

 private:
  Divisor PaddedHeight() { return {k_, "padded_height", RoundUp(height_, launch_.tile.rows)}; }
  // Of the tile: its first row of the output, and how many its matrix has from there on.
  U32 FirstRow() {
    return PaddedHeight().Quotient(tile_.row()) * k_.Size("height", height_) +
           PaddedHeight().Remainder(tile_.row());
  }
  U32 RowsLeft() { return k_.Size("height", height_) - PaddedHeight().Remainder(tile_.row()); }
  U32 ColumnOf(U32 line) { return Min(line, k_.Size("width", width_) - tile_.lanes()); }

  U32 MultiplyAdd(U32 left, U32 right, U32 sum) const {
    if (!is_float_) return Bitcast<U32>(Dot(left, right, Bitcast<I32>(sum)));
    const F32 product = FlushDenormal(Bitcast<F32>(left)) * FlushDenormal(Bitcast<F32>(right));
    return Bitcast<U32>(FlushDenormal(Bitcast<F32>(sum) + FlushDenormal(product)));
  }

  void Accumulate() {
    const int rows = launch_.tile.rows;
    const int lanes = tile_.lanes();
    const auto locate = [&](const char* name, const Strides& starts) {
      return starts.Locate(k_, name, FirstRow(), static_cast<int>(starts.dims.size())) / per_word_;
    };
    const U32 left_start = locate("left", spec_.left_starts);
    const U32 right_start = locate("right", spec_.right_starts);
    const U32 words = k_.Size("words", words_);
    // A CPU broadcasts a word as it loads it. A GPU takes 16 bytes at once if it can.
    const int step = launch_.cooperative ? static_cast<int>(std::gcd<int64_t>(words_, 4)) : 1;
    const int32_t left_shift = is_float_ ? 0 : ShiftToLeftOfDot(k_.features(), spec_.left.type);
    // The zero points are taken off through the sums of rows, and then of columns.
    std::vector<Variable<uint32_t>> line_sums;
    for (int i = 0; i < rows + tile_.vectors() && !is_float_; ++i)
      line_sums.push_back(k_.Declare(U32(0).Broadcast(i < rows && launch_.cooperative ? 1 : lanes)));
    const auto add = [&](const Variable<uint32_t>& sum, U32 left, U32 right) {
      sum.Set(MultiplyAdd(left, right, sum.Get()));
    };
    const U32 ones = k_.Constant(U32(kEachByte));
    const U32 flip =
        launch_.cooperative ? U32(FlipOf(left_shift)) : UnevenZeros(k_, lanes) ^ FlipOf(left_shift);
    const U32 last_row = RowsLeft() - 1;
    k_.For(0, words / step, 1, [&](U32 turn) {
      std::vector<U32> right;
      for (int word = 0; word < step; ++word) {
        for (int v = 0; v < tile_.vectors(); ++v) {
          const U32 first = right_start + (turn * step + word) * k_.Size("width", width_);
          right.push_back(LoadWords(right_, DataType::kInt32,
                                    {first + ColumnOf(tile_.line() + v * lanes), lanes, alignment_}));
          if (!is_float_) add(line_sums[rows + v], ones, right.back());
        }
      }
      for (int r = 0; r < rows; ++r) {
        const U32 loaded = left_.LoadAfter((left_start + Min(last_row, r) * words) / step, turn, step);
        for (int word = 0; word < step; ++word) {
          const U32 left = left_shift != 0 ? loaded[word] ^ flip : loaded[word];
          for (int v = 0; v < tile_.vectors(); ++v)
            add(tile_.sum(r, v), left, right[word * tile_.vectors() + v]);
          if (!is_float_) add(line_sums[r], left, ones);
        }
      }
    });
    if (is_float_) return;
    const U32 left_zero =
        Bitcast<U32>(k_.Uniform("left_zero_point", spec_.attr.left_zero_point + left_shift));
    const U32 right_zero = Bitcast<U32>(
        k_.Uniform("right_zero_point", spec_.attr.right_zero_point + ShiftToRightOfDot(spec_.right.type)));
    for (int v = 0; v < tile_.vectors(); ++v) {
      const U32 of_column = (line_sums[rows + v].Get() - words * 4 * right_zero) * left_zero;
      for (int r = 0; r < rows; ++r)
        tile_.sum(r, v).Set(tile_.sum(r, v).Get() - of_column - line_sums[r].Get() * right_zero);
    }
  }

  const BatchProductSpec& spec_;
  const Launch& launch_;
  bool is_float_;
  int per_word_;
  int64_t height_;
  int64_t width_;
  int64_t words_;
  int alignment_;
  Kernel k_;
  SumTile tile_;
  Memory left_;
  Memory right_;
  Memory output_;
};

}  // namespace

absl::Status PlanBatchProduct(const BatchProductSpec& spec, const Expression* epilogue,
                              const TensorDef& output, const DeviceInfo& device, Launch launch, Plan& plan) {
  if (output.shape.elements() == 0) return absl::OkStatus();
  // Floats are added in order.
  launch.tile.depth_split = 1;
  launch.tile.rows = std::min<int>(launch.tile.rows, std::bit_floor<uint64_t>(spec.output.dims().end()[-2]));
  launch = FitToColumns(launch, output.type, spec.output.dims().back());
  BufferRef right = BufferRef::Input(1, spec.right);
  if (!IsFloat(spec.right.type) && spec.right.shape.elements() > 0) {
    RUNG_ASSIGN_OR_RETURN(right, InterleaveRows(spec.right, device, launch, plan));
  }
  return BatchProductKernel(spec, device, launch).AddTo(plan, right, epilogue, output);
}

}  // namespace rung
