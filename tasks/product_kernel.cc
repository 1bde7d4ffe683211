#include <rung/tasks/product_kernel.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/group_product.h>
#include <rung/codegen/packing.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/evaluator.h>
#include <rung/tasks/product_operands.h>
#include <rung/tasks/sum_tile.h>

namespace rung {
namespace {

// Streams both operands through the cache, or has a team or the group multiply them.
class ProductKernel {
 public:
  ProductKernel(const ProductPart& part, const DeviceInfo& device, const Launch& launch)
      : part_(part),
        launch_(launch),
        tile_(launch.tile),
        sums_floats_(part.activations.per_word == 1),
        k_(part.epilogue.name, device.target, launch.group_size),
        sums_(k_, launch, part.rows, part.weights.lines, sums_floats_),
        lanes_(sums_.lanes()),
        vectors_(sums_.vectors()),
        activations_(k_.Input("activations")),
        weights_(k_.Input("weights")),
        output_(k_.Output("output")),
        parameters_(part.parameters.buffer() ? k_.Input("parameters") : Memory()) {}

  absl::Status AddTo(Plan& plan) {
    std::vector<BufferRef> bindings = {part_.activations.buffer, part_.weights.buffer, part_.output};
    if (part_.parameters.buffer()) bindings.push_back(*part_.parameters.buffer());
    if (part_.fused != nullptr)
      evaluator_.emplace(k_, *part_.fused,
                         Evaluator::Setting{.branches = !launch_.cooperative, .own_inputs = part_.own_inputs},
                         plan, bindings);
    SumTile::Stages stages = {
        .is_wanted = [&](U32 line) { return ColumnOf(line) < k_.Size("columns", part_.columns); },
        .finish = [&](U32 row, U32 line, U32 sum) { Finish(row, line, sum); }};
    if (tile_.is_matrix) {
      stages.together = [&] { AccumulateMatrixTiles(sums_.row(), sums_.line(), sums_.member()); };
    } else if (tile_.is_shared) {
      stages.together = [&] { AccumulateInGroup(sums_.group_row(), sums_.group_line()); };
    } else {
      stages.alone = [&] { Accumulate(sums_.row(), sums_.line(), sums_.member()); };
    }
    const int64_t invocations = sums_.Build(stages);
    return plan.AddStep(k_, std::move(bindings), invocations);
  }

 private:
  const Variable<uint32_t>& Sum(size_t index) const { return sums_.sum(index / vectors_, index % vectors_); }

  void Accumulate(U32 row, U32 line, U32 member) {
    constexpr int kStep = PackedMatrix::kStepWords;
    // A word of weights meets this many words of each row.
    const int terms = part_.weights.per_word / part_.activations.per_word;
    // A CPU broadcasts a word as it loads it. A GPU takes 16 bytes at once.
    const int left_lanes = launch_.cooperative ? 4 : 1;
    const int left_loads = kStep * terms * tile_.rows / left_lanes;
    const int right_stride = kWeightPanel / lanes_;
    const U32 left_start = part_.activations.WordAt(k_, row, 0) / left_lanes;
    std::vector<U32> right_starts(vectors_);
    for (int v = 0; v < vectors_; ++v)
      right_starts[v] = part_.weights.WordAt(k_, line + v * lanes_, 0) / lanes_;

    k_.For(member, part_.weights.WordsPerLine(k_) / kStep, tile_.depth_split, [&](U32 step) {
      std::vector<U32> left(left_loads);
      for (int i = 0; i < left_loads; ++i)
        left[i] = activations_.Load(left_start + step * left_loads + i, left_lanes);
      // Floats are summed from zero within a step, which has one scale.
      std::vector<U32> sums(tile_.rows * vectors_);
      for (size_t i = 0; i < sums.size(); ++i) sums[i] = sums_floats_ ? U32(0) : Sum(i).Get();
      for (int word = 0; word < kStep; ++word) {
        for (int v = 0; v < vectors_; ++v) {
          const U32 index = right_starts[v] + step * (kStep * right_stride) + word * right_stride;
          const U32 right = weights_.Load(index, lanes_);
          if (sums_floats_ && part_.rows <= tile_.rows) weights_.PrefetchAhead(index * lanes_, lanes_);
          for (int term = 0; term < terms; ++term) {
            const int bits = 32 / terms;
            const F32 weight = ToFloat(Bitcast<I32>(right << (32 - bits - term * bits)) >> (32 - bits));
            for (int r = 0; r < tile_.rows; ++r) {
              const int at = (word * terms + term) * tile_.rows + r;
              const U32 x = left[at / left_lanes][at % left_lanes];
              U32& sum = sums[r * vectors_ + v];
              sum = sums_floats_ ? Bitcast<U32>(MultiplyAddApproximate(weight, Bitcast<F32>(x),
                                                                       Bitcast<F32>(k_.Constant(sum))))
                                 : Bitcast<U32>(Dot(x, right, Bitcast<I32>(sum)));
            }
          }
        }
      }
      if (sums_floats_) AddScaled(sums, line, step);
      for (size_t i = 0; i < sums.size(); ++i) Sum(i).Set(sums[i]);
    });
  }

  // A matrix tile does not care which rows and columns it is given. They are chosen so that each invocation
  // loads adjacent words, and ends up with the same block of results as in Accumulate.
  void AccumulateMatrixTiles(U32 row, U32 line, U32 member) {
    const MatrixTiles tiles(k_, k_.features().tiles_ptx);
    const PackedMatrix& left = part_.activations;
    const PackedMatrix& right = part_.weights;
    const int half = lanes_ / 2;
    const U32 t = k_.LocalIndex() & 3;
    const U32 g = k_.LocalIndex() / 4 & 7;
    // The whole team takes part, so those past an edge load what is at the edge.
    const U32 left_start = left.WordAt(k_, Min(row, left.Lines(k_) - tile_.rows), t) / tile_.rows;
    const U32 right_start =
        right.WordAt(k_, Min(line - t * lanes_ + g * half, right.Lines(k_) - half), t) / half;
    const U32 steps = right.WordsPerLine(k_) / MatrixTiles::kWords;
    k_.For(0, steps, tile_.depth_split, [&](U32 first) {
      const U32 word = Min(first + member, steps - 1) * MatrixTiles::kWords;
      U32 rows = Generate(2, [&](int i) { return activations_.Load(left_start + word + 4 * i, tile_.rows); });
      if (tile_.depth_split > 1) rows = Select(first + member < steps, rows, 0);
      const U32 columns = Generate(2, [&](int i) {
        return weights_.Load(right_start + (word + 4 * i) * (kWeightPanel / half), half);
      });
      for (int r = 0; r < tile_.rows; r += 2) {
        const U32 a = Generate(2, [&](int i) { return rows.Slice(i * tile_.rows + r, 2); });
        const U32 before[] = {Sum(r).Get(), Sum(r + 1).Get()};
        std::vector<U32> after(half);
        for (int j = 0; j < half; ++j) {
          const I32 sums = Bitcast<I32>(Generate(2, [&](int i) { return before[i].Slice(j, 2, half); }));
          after[j] = Bitcast<U32>(tiles.MultiplyAdd(a, columns.Slice(j, 2, half), sums));
        }
        for (int i = 0; i < 2; ++i)
          Sum(r + i).Set(Generate(lanes_, [&](int lane) { return after[lane % half][2 * i + lane / half]; }));
      }
    });
  }

  void AccumulateInGroup(U32 first_row, U32 first_line) {
    // The whole group takes part, so those past an edge load what is at the edge.
    const auto source = [this](const PackedMatrix& matrix, const Memory& memory, U32 first) {
      return [this, &matrix, &memory, first](U32 line, U32 word) {
        return memory.Load(matrix.WordAt(k_, Min(first + line, matrix.Lines(k_) - 4), word) / 4, 4);
      };
    };
    const std::vector<I32> block = MultiplyInGroup(
        k_,
        {tile_.rows, tile_.columns, tile_.across, part_.weights.WordsPerLine(k_) / GroupProduct::kWords,
         source(part_.activations, activations_, first_row), source(part_.weights, weights_, first_line)});
    for (int r = 0; r < tile_.rows; ++r) Sum(r).Set(Bitcast<U32>(block[r]));
  }

  // Turns one step's float sums into running totals.
  void AddScaled(std::vector<U32>& sums, U32 line, U32 step) {
    const int64_t steps_per_block = part_.block_size / (PackedMatrix::kStepWords * part_.weights.per_word);
    const U32 block = part_.block_size == 0 ? k_.Constant(U32(0))
                                            : Divisor(k_, "steps_per_block", steps_per_block).Quotient(step);
    for (int v = 0; v < vectors_; ++v) {
      const F32 scale =
          Bitcast<F32>(weights_.Load(part_.weights.FactAt(k_, line + v * lanes_, block) / lanes_, lanes_));
      for (int i = v; i < std::ssize(sums); i += vectors_) {
        sums[i] =
            Bitcast<U32>(MultiplyAddApproximate(Bitcast<F32>(sums[i]), scale, Bitcast<F32>(Sum(i).Get())));
      }
    }
  }

  U32 ColumnOf(U32 line) { return k_.Size("first_column", part_.first_column) + line; }

  // Applies the epilogue to one vector of sums, and stores. Integer sums first lose their zero points; for
  // float sums those facts go unused, and so are never loaded.
  void Finish(U32 row, U32 line, U32 raw_sum) {
    const U32 column = ColumnOf(line);
    const U32 columns = k_.Size("columns", part_.columns);
    const auto column_fact = [&](ColumnFact fact) {
      return weights_.Load(part_.weights.FactAt(k_, line, int{fact}) / lanes_, lanes_);
    };
    const auto row_fact = [&](RowFact fact) {
      return activations_.Load(part_.activations.FactAt(k_, row, int{fact}));
    };
    const I32 sum =
        Bitcast<I32>(raw_sum + column_fact(kColumnBias) - row_fact(kRowZeroPoint) * column_fact(kColumnSum) -
                     row_fact(kRowSum) * column_fact(kColumnZeroPoint));
    const AnyValue x = sums_floats_        ? Bitcast<F32>(raw_sum).any()
                       : part_.scales_rows ? (ToFloat(sum) * Bitcast<F32>(row_fact(kRowScale))).any()
                                           : sum.any();
    const AnyValue y = part_.epilogue(k_, part_.scales_rows ? DataType::kFloat32 : DataType::kInt32, x,
                                      part_.parameters.LookUp(k_, parameters_, column, lanes_));
    U32 bits = ToFields(y, part_.epilogue.output_type);
    const bool is_ragged = part_.columns % lanes_ != 0;
    if (evaluator_) {
      const U32 whole_row = k_.Size("first_row", part_.first_row) + row;
      const Positions at =
          is_ragged
              ? Positions{whole_row * columns + Min(column + k_.Ramp(lanes_), columns - 1)}
              : Positions{whole_row * columns + column, lanes_, lanes_, {{part_.columns, whole_row, column}}};
      bits = evaluator_->Evaluate(at, bits)[0];
    }
    const U32 words = Pack(bits, part_.stored_bits);
    const U32 position = row * columns + column;
    if (!is_ragged) return output_.Store(position / lanes_, words);
    const int per_word = 32 / part_.stored_bits;
    k_.If(
        column + lanes_ <= columns, [&] { output_.StoreUnaligned(position / per_word, words); },
        [&] {
          for (int word = 0; word + 1 < words.lanes(); ++word)
            k_.If(column + word * per_word < columns,
                  [&] { output_.Store(position / per_word + word, words[word]); });
        });
  }

  const ProductPart& part_;
  const Launch& launch_;
  const Tile& tile_;
  bool sums_floats_;
  Kernel k_;
  SumTile sums_;
  int lanes_;
  int vectors_;
  Memory activations_;
  Memory weights_;
  Memory output_;
  Memory parameters_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace

Tile FitTile(const Launch& launch, DataType output_type, bool sums_floats) {
  Tile tile = launch.tile;
  tile.is_matrix = tile.is_matrix && !sums_floats && launch.group_size >= MatrixTiles::kTeam;
  tile.columns = std::max({tile.columns, ElementsPerWord(output_type), 4});
  if (tile.is_matrix) {
    tile.rows = std::clamp(tile.rows, 2, 8);
    tile.columns = std::min(tile.columns, kMaxLanes);
    tile.across = std::max(tile.across, 4);
  }
  tile.is_shared = tile.is_shared && !sums_floats && !tile.is_matrix;
  if (tile.is_shared) {
    tile.rows = std::max(tile.rows, 4);
    tile.columns = std::min(tile.columns, kMaxLanes);
    tile.depth_split = 1;
  }
  const int places = launch.group_size / (tile.is_matrix ? 8 : 1);
  tile.across = std::min(tile.across, places);
  tile.depth_split = std::min(tile.depth_split, places / tile.across);
  return tile;
}

Launch FitToColumns(Launch launch, DataType output_type, int64_t columns) {
  launch.tile.is_matrix = launch.tile.is_shared = false;
  launch.tile = FitTile(launch, output_type, false);
  launch.lanes = static_cast<int>(
      std::bit_floor<uint64_t>(std::min<int64_t>({launch.tile.columns, kMaxLanes, columns})));
  launch.tile.columns =
      std::min<int>(launch.tile.columns, std::bit_ceil<uint64_t>(std::min<int64_t>(columns, 64)));
  return launch;
}

absl::Status AddProductKernel(const ProductPart& part, const DeviceInfo& device, const Launch& launch,
                              Plan& plan) {
  return ProductKernel(part, device, launch).AddTo(plan);
}

}  // namespace rung
