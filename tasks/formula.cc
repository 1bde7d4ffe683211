#include <rung/tasks/formula.h>

#include <numeric>

namespace rung {
namespace {

// Longer rows are not repeated just to align them.
constexpr int64_t kLongestRepeatedRow = 1024;

// Such a row is stored as often as makes whole vectors.
bool RepeatsOddRow(const Strides& merged) {
  return merged.steps == std::vector<int64_t>{0, 1} && merged.offset == 0 && merged.dims[1] % 4 != 0 &&
         merged.dims[1] <= kLongestRepeatedRow;
}

}  // namespace

Reading Formula::ReadInput(const Operand& input, const Strides& strides) {
  const int index = static_cast<int>(access.size());
  const Strides merged = strides.Merged();
  if (input.constant && RepeatsOddRow(merged)) {
    access.push_back(Access::kNever);
    return ReadTable(*input.constant, merged);
  }
  int64_t reads = 1;
  for (const int64_t dim : merged.dims) reads *= dim;
  // Every other element is read as two vectors, which would double the code of whatever computes them.
  const bool reads_twice = !merged.steps.empty() && merged.steps.back() == 2;
  access.push_back(merged.IsIdentity()              ? Access::kInPlace
                   : reads_twice                    ? Access::kStored
                   : reads > input.shape.elements() ? Access::kRepeatedly
                                                    : Access::kOnce);
  row_width = std::gcd(row_width, merged.RowWidth());
  // Small gaps, as a crop leaves, do not count.
  jumps = jumps || (merged.dims.size() > 1 && merged.steps.back() == 1 &&
                    merged.steps.end()[-2] >= 2 * merged.dims.back());
  return [index, merged](Site& site) { return site.Bits(index, merged); };
}

Reading Formula::ReadTable(HostTensor table, const Strides& strides) {
  Strides merged = strides.Merged();
  if (RepeatsOddRow(merged)) {
    const int64_t width = merged.dims[1];
    merged.dims[1] = std::lcm<int64_t>(width, kMaxLanes);
    HostTensor repeated = *HostTensor::Zeros({table.type(), *Shape::Create({merged.dims[1]})});
    for (int64_t i = 0; i < merged.dims[1]; ++i) repeated.SetBits(i, table.GetBits(i % width));
    table = repeated;
  }
  row_width = std::gcd(row_width, merged.RowWidth());
  tables.push_back(std::move(table));
  return [index = static_cast<int>(tables.size()) - 1, merged](Site& site) {
    return site.Bits(site.input_count() + index, merged);
  };
}

}  // namespace rung
