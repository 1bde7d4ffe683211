#include <rung/graph/fusion.h>

#include <set>

namespace rung {
namespace {

// These bound a kernel's size, and with it the time that a driver takes to compile it.
constexpr size_t kMostMembers = 32;
constexpr int kMostTensors = 16;
constexpr int kDeepestIndexing = 5;
// A constant is small if one binding holds this many like it.
constexpr int kSmallConstants = 64;

struct Use {
  int consumer;
  Access access;
};

// Where in a kernel a node is computed.
struct Place {
  int group = -1;
  // Nodes of one site are computed at the same positions. Site 0 has those of the outputs.
  int site = 0;
  // How many changes of positions lie between, and whether one of them visits an element many times.
  int depth = 0;
  bool is_repeated = false;
};

struct OpenGroup : Group {
  int last = 0;
  // The tensors that its formulas load.
  std::set<int> loaded;
};

class Grouper {
 public:
  Grouper(const Graph& graph, const std::vector<Candidate>& candidates, const DeviceInfo& device)
      : graph_(graph),
        candidates_(candidates),
        device_(device),
        uses_(candidates.size()),
        is_output_(candidates.size()),
        places_(candidates.size()),
        reader_(candidates.size(), -1) {
    for (const int output : graph.outputs) is_output_[candidates[output].storage] = true;
    for (int node = 0; node < std::ssize(candidates); ++node)
      ForEachOperand(node, [&](int operand, Access access) { uses_[operand].push_back({node, access}); });
  }

  std::vector<Group> Run() {
    // Products choose first, since their raw sums are the widest tensors of all.
    for (int node = 0; node < std::ssize(candidates_); ++node) {
      const std::optional<GPUOperation>& operation = candidates_[node].operation;
      if (operation && operation->fusion && operation->fusion->with_epilogue) GrowEpilogue(node);
    }
    for (int node = static_cast<int>(candidates_.size()) - 1; node >= 0; --node) {
      if (!candidates_[node].operation || places_[node].group >= 0) continue;
      if (!candidates_[node].formula || !(JoinConsumers(node) || JoinSibling(node))) Start(node);
    }
    std::sort(groups_.begin(), groups_.end(),
              [](const OpenGroup& a, const OpenGroup& b) { return a.last < b.last; });
    for (OpenGroup& group : groups_) {
      std::sort(group.members.begin(), group.members.end());
      std::sort(group.outputs.begin(), group.outputs.end());
    }
    return {groups_.begin(), groups_.end()};
  }

 private:
  int64_t ElementsOf(int node) const { return graph_.nodes[node].def.shape.elements(); }

  // Visits what the node reads on the device.
  template <typename Visit>
  void ForEachOperand(int node, Visit visit) const {
    const Candidate& candidate = candidates_[node];
    for (size_t i = 0; candidate.operation && i < graph_.nodes[node].inputs.size(); ++i) {
      const int operand = candidates_[graph_.nodes[node].inputs[i]].storage;
      Access access = candidate.formula ? candidate.formula->access[i] : Access::kRepeatedly;
      if (access == Access::kInPlace && ElementsOf(operand) != ElementsOf(node)) access = Access::kOnce;
      if (access != Access::kNever && !graph_.nodes[operand].constant) visit(operand, access);
    }
  }

  // Only a kernel that reads them in place can take larger ones, a window at a time.
  bool OperandsFitBindings(int node, int except = -1) const {
    const std::vector<int>& inputs = graph_.nodes[node].inputs;
    return std::all_of(inputs.begin(), inputs.end(), [&](int input) {
      const int operand = candidates_[input].storage;
      return operand == except || graph_.nodes[operand].def.device_bytes() <= device_.max_binding_bytes;
    });
  }

  // Adds the node if the kernel then stays within its limits. One binding is kept for all small constants.
  bool TryToAdd(int node, const Place& place, bool is_stored) {
    OpenGroup& group = groups_[place.group];
    std::set<int> loaded = group.loaded;
    loaded.erase(node);
    ForEachOperand(node, [&](int operand, Access) {
      if (places_[operand].group != place.group) loaded.insert(operand);
    });
    for (const int input : graph_.nodes[node].inputs) {
      const Node& operand = graph_.nodes[input];
      if (operand.constant && operand.def.device_bytes() > device_.max_binding_bytes / kSmallConstants)
        loaded.insert(input);
    }
    const int own = group.product ? candidates_[*group.product].operation->fusion->bindings : 0;
    const int64_t tensors = own + std::ssize(loaded) + std::ssize(group.outputs) + (is_stored ? 1 : 0);
    const bool fits = group.members.size() < kMostMembers &&
                      tensors <= std::min(device_.target.limits.bindings - 1, kMostTensors);
    if (!fits && !group.members.empty()) return false;
    group.loaded = std::move(loaded);
    group.members.push_back(node);
    if (is_stored) group.outputs.push_back(node);
    places_[node] = place;
    if (place.site == 0 && !group.product && candidates_[node].formula) {
      ForEachOperand(node, [&](int operand, Access access) {
        if (access == Access::kInPlace) reader_[operand] = place.group;
      });
    }
    return true;
  }

  void Start(int node) {
    groups_.emplace_back().last = node;
    TryToAdd(node, {static_cast<int>(groups_.size()) - 1}, true);
  }

  void GrowEpilogue(int product) {
    Start(product);
    OpenGroup& group = groups_.back();
    group.product = product;
    group.loaded.clear();
    while (!is_output_[group.last] && !uses_[group.last].empty()) {
      const std::vector<Use>& uses = uses_[group.last];
      const int next = uses[0].consumer;
      const auto is_in_place = [&](const Use& use) {
        return use.consumer == next && use.access == Access::kInPlace;
      };
      if (BitsOf(graph_.nodes[next].def.type) < candidates_[product].operation->fusion->least_bits) break;
      if (!OperandsFitBindings(next, group.last) || places_[next].group >= 0 ||
          !std::all_of(uses.begin(), uses.end(), is_in_place) || !TryToAdd(next, places_[product], false))
        break;
      group.outputs = {group.last = next};
    }
  }

  // The first group to need the node, or -1.
  int FirstConsumer(int node) const {
    int first = -1;
    for (const Use& use : uses_[node]) {
      const int group = places_[use.consumer].group;
      if (first < 0 || groups_[group].last < groups_[first].last) first = group;
    }
    return first;
  }

  // Has that group compute the node where it would have loaded it, and store it too if others need it.
  bool JoinConsumers(int node) {
    const int group = FirstConsumer(node);
    std::optional<Place> place;
    bool is_stored = is_output_[node];
    for (const auto& [consumer, access] : uses_[node]) {
      Place wanted = places_[consumer];
      is_stored = is_stored || wanted.group != group;
      if (wanted.group != group) continue;
      if (access != Access::kInPlace)
        wanted = {group, ++sites_, wanted.depth + 1, wanted.is_repeated || access == Access::kRepeatedly};
      if (!candidates_[consumer].formula || access == Access::kStored ||
          (place && place->site != wanted.site))
        return false;
      place = wanted;
    }
    if (!place || (is_stored && (place->site != 0 || groups_[group].product))) return false;
    if ((place->site != 0 || groups_[group].product) && !IsWorthComputingAt(node, *place)) return false;
    return TryToAdd(node, *place, is_stored);
  }

  bool IsWorthComputingAt(int node, const Place& place) const {
    // A reduction inside another's loop would leave too few invocations.
    bool reduces = candidates_[node].formula->has_long_loop;
    ForEachOperand(node,
                   [&](int operand, Access) { reduces = reduces || ElementsOf(operand) > ElementsOf(node); });
    const bool is_cheap = candidates_[node].formula->is_view || (!place.is_repeated && !reduces);
    return is_cheap && place.depth <= kDeepestIndexing && OperandsFitBindings(node);
  }

  // Makes the node one more output of a group that loads the same tensor, and runs before it is needed.
  bool JoinSibling(int node) {
    const int consumer = FirstConsumer(node);
    int sibling = -1;
    ForEachOperand(node, [&](int operand, Access access) {
      const int group = access == Access::kInPlace ? reader_[operand] : -1;
      if (group >= 0 && (consumer < 0 || groups_[group].last < groups_[consumer].last)) sibling = group;
    });
    return sibling >= 0 && TryToAdd(node, {sibling}, true);
  }

  const Graph& graph_;
  const std::vector<Candidate>& candidates_;
  const DeviceInfo& device_;
  // These four are by node. A reader is a group that loads the node in place.
  std::vector<std::vector<Use>> uses_;
  std::vector<bool> is_output_;
  std::vector<Place> places_;
  std::vector<int> reader_;
  std::vector<OpenGroup> groups_;
  int sites_ = 0;
};

}  // namespace

std::vector<Group> FormGroups(const Graph& graph, const std::vector<Candidate>& candidates,
                              const DeviceInfo& device) {
  return Grouper(graph, candidates, device).Run();
}

}  // namespace rung
