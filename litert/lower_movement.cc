#include <rung/litert/node.h>

namespace rung::litert {
namespace {

absl::Status LowerReshape(const Node& node) {
  if (node.has_input(1)) RUNG_RETURN_IF_ERROR(node.Integers(1).status());
  RUNG_RETURN_IF_ERROR(CheckType("the output", node.output(), {node.input(0).type}));
  return node.SetResult(node.builder().Reshape(node.Read(0), DimsOf(DefOf(node.output())->shape)));
}

constexpr Rule kRules[] = {
    {BuiltinCode::kReshape, LowerReshape, 1, 1},
};

}  // namespace

std::span<const Rule> MovementRules() { return kRules; }

}  // namespace rung::litert
