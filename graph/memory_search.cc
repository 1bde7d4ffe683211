#include <rung/graph/memory_search.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace rung {
namespace {

constexpr size_t kMostAlive = 8;
constexpr size_t kMostWays = 32;

// Where the tensors that are alive lie, by offset.
struct Way {
  struct Block {
    int64_t offset;
    size_t tensor;
    bool operator==(const Block&) const = default;
  };

  std::array<Block, kMostAlive> blocks = {};
  size_t count = 0;
  // The way before it, and where it put the newest tensor.
  size_t parent = 0;
  int64_t offset = 0;
  // Few large gaps are worth more than many small ones.
  double worth = 0;
};

template <typename Visit>
void ForEachGap(const Way& way, const std::vector<Lifetime>& tensors, int64_t capacity, Visit visit) {
  int64_t begin = 0;
  for (size_t i = 0; i <= way.count; ++i) {
    visit(i, begin, i < way.count ? way.blocks[i].offset : capacity);
    if (i < way.count) begin = way.blocks[i].offset + tensors[way.blocks[i].tensor].bytes;
  }
}

}  // namespace

std::optional<MemoryPlan> SearchPlan(const std::vector<Lifetime>& tensors, int64_t capacity) {
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return tensors[a].first < tensors[b].first; });
  std::vector<Way> ways(1);
  std::vector<Way> next;
  std::vector<std::vector<std::pair<size_t, int64_t>>> choices(order.size());
  for (size_t turn = 0; turn < order.size(); ++turn) {
    if (ways[0].count == kMostAlive) return std::nullopt;
    const int64_t bytes = tensors[order[turn]].bytes;
    const int next_birth = turn + 1 < order.size() ? tensors[order[turn + 1]].first : 0;
    const auto place = [&](size_t parent, size_t position, int64_t offset) {
      Way& way = next.emplace_back(Way{.parent = parent, .offset = offset});
      for (size_t i = 0; i <= ways[parent].count; ++i) {
        const Way::Block block =
            i == position ? Way::Block{offset, order[turn]} : ways[parent].blocks[i > position ? i - 1 : i];
        if (tensors[block.tensor].last >= next_birth) way.blocks[way.count++] = block;
      }
      ForEachGap(way, tensors, capacity, [&](size_t, int64_t begin, int64_t end) {
        way.worth += static_cast<double>(end - begin) * (end - begin);
      });
    };
    next.clear();
    for (size_t parent = 0; parent < ways.size(); ++parent) {
      ForEachGap(ways[parent], tensors, capacity, [&](size_t position, int64_t begin, int64_t end) {
        if (end - begin >= bytes) place(parent, position, begin);
        if (end - begin > bytes) place(parent, position, end - bytes);
      });
    }
    if (next.empty()) return std::nullopt;
    std::stable_sort(next.begin(), next.end(), [](const Way& a, const Way& b) { return a.worth > b.worth; });
    ways.clear();
    for (const Way& way : next) {
      const auto is_same = [&](const Way& kept) {
        return kept.worth == way.worth && kept.blocks == way.blocks;
      };
      if (ways.size() == kMostWays || std::any_of(ways.begin(), ways.end(), is_same)) continue;
      ways.push_back(way);
      choices[turn].emplace_back(way.parent, way.offset);
    }
  }
  MemoryPlan plan = {std::vector<int64_t>(tensors.size()), capacity};
  for (size_t turn = order.size(), way = 0; turn-- > 0; way = choices[turn][way].first)
    plan.offsets[order[turn]] = choices[turn][way].second;
  return plan;
}

}  // namespace rung
