#pragma once

#include <rung/delegate/abi.h>
#include <rung/litert/model.h>

namespace rung::delegate {

// Whether the operator may learn the shapes of its outputs only when it runs. LiteRT propagates shapes
// through delegated nodes up to the first such operator and no further, and does not say which it is until
// the delegate has chosen its nodes.
bool MayBeDynamic(const abi::Context& context, const litert::Operator& op);

}  // namespace rung::delegate
