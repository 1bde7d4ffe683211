#include <rung/delegate/selection.h>

#include <rung/delegate/dynamic_shapes.h>

#include <algorithm>
#include <set>

namespace rung::delegate {

Selection::Selection(abi::Context& context, const ExecutionPlan& plan, Runtime& runtime,
                     const Settings& settings)
    : context_(context), plan_(plan), runtime_(runtime), settings_(settings), reasons_(plan.nodes.size()) {
  options_.lowering = litert::DefaultOptionsFor(plan.graph);
  if (settings.allow_inexact) options_.lowering.allow_inexact = *settings.allow_inexact;
  if (settings.tune) options_.compile.tune.emplace();
  for (int i = 0; i < std::ssize(plan.nodes); ++i) operator_of_node_[plan.nodes[i]] = i;
  CheckOperators();
}

void Selection::CheckOperators() {
  std::set<int> shape_tensors;
  const auto is_shape = [&](int tensor) { return shape_tensors.contains(tensor); };
  const auto is_data = [&](int tensor) {
    return tensor != litert::kOmitted && !plan_.graph.tensors[tensor].constant && !is_shape(tensor);
  };
  for (size_t i = 0; i < reasons_.size(); ++i) {
    const litert::Operator& op = plan_.graph.operators[i];
    if (MayBeDynamic(context_, op)) {
      reasons_[i] = "its output's shape may depend on data";
      std::fill(
          reasons_.begin() + i + 1, reasons_.end(),
          absl::StrCat("it follows node ", plan_.nodes[i], ", whose output's shape may depend on data"));
      return;
    }
    if (op.code == litert::BuiltinCode::kShape ||
        (std::ranges::any_of(op.inputs, is_shape) && std::ranges::none_of(op.inputs, is_data))) {
      shape_tensors.insert(op.outputs.begin(), op.outputs.end());
      reasons_[i] = "it computes a shape";
    } else {
      reasons_[i] = std::string(litert::CheckOperator(plan_.graph, op, options_.lowering).message());
    }
  }
}

std::vector<int32_t> Selection::CountedNodes() const {
  std::vector<int32_t> counted = {0};
  for (size_t i = 0; i < reasons_.size(); ++i) {
    if (reasons_[i].empty()) counted.push_back(plan_.nodes[i]);
  }
  counted[0] = static_cast<int32_t>(counted.size() - 1);
  return counted;
}

absl::StatusOr<std::vector<Selection::Subset>> Selection::Preview() const {
  abi::NodeSubset* first = nullptr;
  int count = 0;
  if (context_.preview_partitions(&context_, AsArray(CountedNodes()), &first, &count) != abi::Status::kOk)
    return absl::InternalError("LiteRT cannot partition the graph");
  std::vector<Subset> subsets;
  for (const abi::NodeSubset& found : std::span(first, count)) {
    Subset& subset = subsets.emplace_back();
    subset.nodes.assign(found.nodes->begin(), found.nodes->end());
    subset.inputs.assign(found.inputs->begin(), found.inputs->end());
    subset.outputs.assign(found.outputs->begin(), found.outputs->end());
    for (const int node : subset.nodes) subset.operators.push_back(operator_of_node_.at(node));
  }
  std::ranges::stable_sort(subsets, std::greater(), [](const Subset& subset) { return subset.nodes.size(); });
  return subsets;
}

std::string Selection::ReasonToSkip(const Subset& subset, int position) const {
  if (std::ssize(subset.nodes) < settings_.min_nodes)
    return absl::StrCat("its partition has fewer nodes than min_nodes, ", settings_.min_nodes);
  if (settings_.max_partitions > 0 && position >= settings_.max_partitions)
    return absl::StrCat("its partition is not among the largest max_partitions, ", settings_.max_partitions);
  const auto is_constant = [&](int tensor) {
    return tensor == litert::kOmitted || plan_.graph.tensors[tensor].constant;
  };
  return std::ranges::all_of(subset.inputs, is_constant) ? "its partition reads only constants" : "";
}

void Selection::Leave(const Subset& subset, const std::string& reason) {
  for (const int index : subset.operators) reasons_[index] = reason;
}

void Selection::Blame(const Subset& subset, const absl::Status& failure) {
  const BuildOptions untuned = {.lowering = options_.lowering};
  bool is_explained = false;
  for (const int& index : subset.operators) {
    const litert::Operator& op = plan_.graph.operators[index];
    const std::set<int> distinct(op.inputs.begin(), op.inputs.end());
    const std::vector<int> inputs(distinct.begin(), distinct.end());
    const absl::Status alone =
        Partition(runtime_, untuned, plan_.graph, {&index, 1}, inputs, op.outputs).Compile();
    reasons_[index] = std::string(alone.message());
    is_explained |= !alone.ok();
  }
  if (!is_explained) Leave(subset, absl::StrCat("its partition fails: ", failure.message()));
}

absl::StatusOr<Partitions> Selection::Compile() {
  Partitions compiled;
  // Leaving nodes out may regroup the others. Each round but the last leaves some out.
  for (bool is_settled = false; !is_settled;) {
    is_settled = true;
    RUNG_ASSIGN_OR_RETURN(const std::vector<Subset> subsets, Preview());
    Partitions earlier = std::exchange(compiled, {});
    for (const Subset& subset : subsets) {
      if (const std::string reason = ReasonToSkip(subset, static_cast<int>(compiled.size()));
          !reason.empty()) {
        Leave(subset, reason);
        is_settled = false;
        continue;
      }
      std::unique_ptr<Partition> partition = std::move(earlier[subset.nodes]);
      if (partition == nullptr) {
        partition = std::make_unique<Partition>(runtime_, options_, plan_.graph, subset.operators,
                                                subset.inputs, subset.outputs);
        if (const absl::Status status = partition->Compile(); !status.ok()) {
          Blame(subset, status);
          is_settled = false;
          continue;
        }
      }
      compiled[subset.nodes] = std::move(partition);
    }
  }
  return compiled;
}

}  // namespace rung::delegate
