#include <rung/graph/memory_plan.h>

#include <rung/base/shape.h>
#include <rung/graph/memory_search.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace rung {
namespace {

constexpr int kMostRounds = 8;

// Ranges of bytes, in order and with gaps between them.
class Ranges {
 public:
  void Add(int64_t begin, int64_t end) {
    const auto first = FirstEndingAfter(begin - 1);
    auto last = first;
    for (; last != ranges_.end() && last->first <= end; ++last) {
      begin = std::min(begin, last->first);
      end = std::max(end, last->second);
    }
    ranges_.insert(ranges_.erase(first, last), {begin, end});
  }

  // The least offset from `offset` on at which `bytes` are free.
  int64_t FirstFree(int64_t offset, int64_t bytes) const {
    for (auto next = FirstEndingAfter(offset); next != ranges_.end() && next->first < offset + bytes; ++next)
      offset = next->second;
    return offset;
  }

  bool empty() const { return ranges_.empty(); }
  void Clear() { ranges_.clear(); }

 private:
  using List = std::vector<std::pair<int64_t, int64_t>>;
  List::const_iterator FirstEndingAfter(int64_t offset) const {
    return std::partition_point(ranges_.begin(), ranges_.end(),
                                [&](const auto& range) { return range.second <= offset; });
  }

  List ranges_;
};

// What is taken at each step, in a tree over the steps, so that a long life costs no more than a short one.
class Occupancy {
 public:
  explicit Occupancy(int steps)
      : leaves_(std::bit_ceil<size_t>(steps)), throughout_(2 * leaves_), at_some_step_(2 * leaves_) {}

  void Clear() {
    for (Ranges& ranges : throughout_) ranges.Clear();
    for (Ranges& ranges : at_some_step_) ranges.Clear();
  }

  // Takes the lowest place that is free for the whole life.
  int64_t Take(const Lifetime& tensor, int64_t chunk_bytes) {
    in_the_way_.clear();
    Visit(tensor, 1, 0, leaves_, [&](size_t node, bool is_covered) {
      const Ranges& ranges = (is_covered ? at_some_step_ : throughout_)[node];
      if (!ranges.empty()) in_the_way_.push_back(&ranges);
    });
    int64_t offset = 0;
    for (int64_t tried = -1; tried != offset;) {
      tried = offset;
      for (const Ranges* ranges : in_the_way_) offset = ranges->FirstFree(offset, tensor.bytes);
      if (offset % chunk_bytes + tensor.bytes > chunk_bytes) offset = RoundUp(offset, chunk_bytes);
    }
    Visit(tensor, 1, 0, leaves_, [&](size_t node, bool is_covered) {
      at_some_step_[node].Add(offset, offset + tensor.bytes);
      if (is_covered) throughout_[node].Add(offset, offset + tensor.bytes);
    });
    return offset;
  }

 private:
  // The nodes whose steps the life covers, and those above them.
  template <typename Function>
  void Visit(const Lifetime& tensor, size_t node, int64_t begin, int64_t end, const Function& visit) const {
    if (tensor.last < begin || tensor.first >= end) return;
    const bool is_covered = tensor.first <= begin && end - 1 <= tensor.last;
    visit(node, is_covered);
    if (is_covered) return;
    Visit(tensor, 2 * node, begin, (begin + end) / 2, visit);
    Visit(tensor, 2 * node + 1, (begin + end) / 2, end, visit);
  }

  size_t leaves_;
  std::vector<Ranges> throughout_;
  std::vector<Ranges> at_some_step_;
  std::vector<const Ranges*> in_the_way_;
};

int StepsOf(const std::vector<Lifetime>& tensors) {
  int steps = 0;
  for (const Lifetime& tensor : tensors) steps = std::max(steps, tensor.last + 1);
  return steps;
}

}  // namespace

int64_t PeakBytes(const std::vector<Lifetime>& tensors) {
  std::vector<int64_t> alive(StepsOf(tensors) + 1);
  for (const Lifetime& tensor : tensors) {
    alive[tensor.first] += tensor.bytes;
    alive[tensor.last + 1] -= tensor.bytes;
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  return *std::max_element(alive.begin(), alive.end());
}

// The largest tensors are placed first. Those that then stick out over the peak go first in the next round.
// If that does not get close, a search follows.
MemoryPlan PlanMemory(std::vector<Lifetime> tensors, int64_t alignment, int64_t chunk_bytes) {
  for (Lifetime& tensor : tensors) tensor.bytes = RoundUp(std::max<int64_t>(tensor.bytes, 1), alignment);
  const int64_t peak = PeakBytes(tensors);
  const int64_t good_enough = peak + peak / 32;
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return tensors[a].bytes > tensors[b].bytes; });
  Occupancy occupancy(StepsOf(tensors));
  MemoryPlan best = {.bytes = INT64_MAX};
  for (int round = 0; round < kMostRounds && best.bytes > good_enough; ++round) {
    MemoryPlan plan = {std::vector<int64_t>(tensors.size())};
    occupancy.Clear();
    for (const size_t i : order) {
      plan.offsets[i] = occupancy.Take(tensors[i], chunk_bytes);
      plan.bytes = std::max(plan.bytes, plan.offsets[i] + tensors[i].bytes);
    }
    std::stable_partition(order.begin(), order.end(),
                          [&](size_t i) { return plan.offsets[i] + tensors[i].bytes > good_enough; });
    if (plan.bytes < best.bytes) best = std::move(plan);
  }
  for (const int percent : {0, 3, 6, 9}) {
    const int64_t capacity = RoundDown(peak + peak / 100 * percent, alignment);
    if (best.bytes <= std::max(capacity, good_enough) || capacity > chunk_bytes) break;
    if (std::optional<MemoryPlan> found = SearchPlan(tensors, capacity)) return *std::move(found);
  }
  return best;
}

}  // namespace rung
