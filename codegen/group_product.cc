#include <rung/codegen/group_product.h>

#include <rung/codegen/dot.h>

namespace rung {
namespace {

constexpr int kWords = GroupProduct::kWords;
// Lines of a matrix operand start at multiples of 16 bytes. The padding spreads them over the memory banks.
constexpr int kPaddedWords = kWords + 4;

class Multiplier {
 public:
  Multiplier(Kernel& k, const GroupProduct& product)
      : k_(k),
        product_(product),
        rows_(product.rows * k.group_size() / product.across),
        columns_(product.columns * product.across),
        own_row_(k.LocalIndex() / product.across * product.rows),
        own_column_((k.LocalIndex() & (product.across - 1)) * product.columns) {}

  bool SuitsMatrices() const {
    const MatrixShape& shape = k_.target().matrix;
    return k_.features().tiles_khr && k_.group_size() >= shape.subgroup_size && rows_ >= shape.rows &&
           columns_ >= shape.columns &&
           rows_ / shape.rows * (columns_ / shape.columns) >= k_.group_size() / shape.subgroup_size &&
           4 * (rows_ * columns_ + (rows_ + columns_) * kPaddedWords) <= k_.target().limits.shared_bytes;
  }

  std::vector<I32> WithDots() {
    // By word, and then by line.
    const int lines = rows_ + columns_;
    const Memory staged = k_.Shared("staged", kWords * lines / 4, 4);
    std::vector<Variable<int32_t>> sums;
    sums.reserve(product_.rows);
    for (int r = 0; r < product_.rows; ++r) sums.push_back(k_.Declare(I32(0).Broadcast(product_.columns)));
    const auto stage = [&](U32 line, U32 word, U32 words) { staged.Store((word * lines + line) / 4, words); };
    ForEachStep(stage, [&] {
      for (int word = 0; word < kWords; ++word) {
        const auto load = [&](U32 line, int count) {
          return Generate(count / 4,
                          [&](int i) { return staged.Load(line / 4 + (word * lines / 4 + i), 4); });
        };
        const U32 left = load(own_row_, product_.rows);
        const U32 right = load(own_column_ + rows_, product_.columns);
        for (int r = 0; r < product_.rows; ++r) sums[r].Set(Dot(left[r], right, sums[r].Get()));
      }
    });
    std::vector<I32> block(product_.rows);
    for (int r = 0; r < product_.rows; ++r) block[r] = sums[r].Get();
    return block;
  }

  // Which invocation holds which part of a matrix is the driver's secret, so the sums return through shared
  // memory, once, at the end.
  std::vector<I32> WithMatrices() {
    const MatrixShape& shape = k_.target().matrix;
    // Each subgroup keeps `down` by `across` matrices of sums.
    int down = rows_ / shape.rows;
    int across = columns_ / shape.columns;
    for (int n = k_.group_size() / shape.subgroup_size; n > 1; n /= 2) (down > across ? down : across) /= 2;
    const int side_by_side = columns_ / shape.columns / across;
    const U32 subgroup(k_.Append(Op::kSubgroupIndex, {Scalar::kU32, 1}));
    const U32 row = subgroup / side_by_side * (down * shape.rows);
    const U32 column = (subgroup & (side_by_side - 1)) * (across * shape.columns);

    constexpr Type kSums = {Scalar::kSumMatrix, 1};
    std::vector<AnyValue> sums(static_cast<size_t>(down) * across);
    for (AnyValue& sum : sums) sum = k_.Append(Op::kDeclare, kSums, {k_.Append(Op::kZeroMatrix, kSums)});
    // By line, and then by word.
    const Memory staged = k_.Shared("matrix_operands", (rows_ + columns_) * kPaddedWords);
    const auto stage = [&](U32 line, U32 word, U32 words) {
      for (int i = 0; i < 4; ++i) staged.Store((line + i) * kPaddedWords + word, words[i]);
    };
    ForEachStep(stage, [&] {
      for (int word = 0; word < kWords; word += shape.depth / 4) {
        const auto load = [&](Scalar kind, U32 line) {
          return staged.LoadMatrix(kind, line * kPaddedWords + word, kPaddedWords);
        };
        std::vector<AnyValue> right(across);
        for (int x = 0; x < across; ++x)
          right[x] = load(Scalar::kRightMatrix, column + (rows_ + x * shape.columns));
        for (int y = 0; y < down; ++y) {
          const AnyValue left = load(Scalar::kLeftMatrix, row + y * shape.rows);
          for (int x = 0; x < across; ++x) {
            const AnyValue& sum = sums[y * across + x];
            const AnyValue before = k_.Append(Op::kRead, kSums, {sum});
            k_.Append(Op::kWrite, {},
                      {sum, k_.Append(Op::kMultiplyMatrices, kSums, {left, right[x], before})});
          }
        }
      }
    });

    const Memory results = k_.Shared("matrix_sums", rows_ * columns_);
    for (int i = 0; i < std::ssize(sums); ++i) {
      results.StoreMatrix((row + i / across * shape.rows) * columns_ + column + i % across * shape.columns,
                          columns_, k_.Append(Op::kRead, kSums, {sums[i]}));
    }
    k_.Barrier();
    std::vector<I32> block(product_.rows);
    for (int r = 0; r < product_.rows; ++r)
      block[r] =
          Bitcast<I32>(results.Gather((own_row_ + r) * columns_ + own_column_ + k_.Ramp(product_.columns)));
    return block;
  }

 private:
  // `stage` is given the left operand's lines, and after them the right one's.
  void ForEachStep(const std::function<void(U32 line, U32 word, U32 words)>& stage,
                   const std::function<void()>& multiply) {
    k_.For(0, product_.steps, 1, [&](U32 step) {
      const auto bring = [&](const GroupProduct::Source& source, int first_line, int lines) {
        const int vectors = lines / 4 * kWords;
        for (int first = 0; first < vectors; first += k_.group_size()) {
          const U32 vector = k_.LocalIndex() + first;
          const U32 line = vector / kWords * 4;
          const U32 word = vector & (kWords - 1);
          const auto copy = [&] { stage(line + first_line, word, source(line, step * kWords + word)); };
          vectors < k_.group_size() ? k_.If(vector < vectors, copy) : copy();
        }
      };
      bring(product_.left, 0, rows_);
      bring(product_.right, rows_, columns_);
      k_.Barrier();
      multiply();
      k_.Barrier();
    });
  }

  Kernel& k_;
  const GroupProduct& product_;
  // Of the whole group.
  int rows_;
  int columns_;
  U32 own_row_;
  U32 own_column_;
};

}  // namespace

std::vector<I32> MultiplyInGroup(Kernel& k, const GroupProduct& product, bool allows_matrices) {
  Multiplier multiplier(k, product);
  return allows_matrices && multiplier.SuitsMatrices() ? multiplier.WithMatrices() : multiplier.WithDots();
}

}  // namespace rung
