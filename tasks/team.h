#pragma once

#include <rung/codegen/kernel.h>

#include <functional>
#include <string>

namespace rung {

// Combines `own` over each team of `team` adjacent invocations, and gives every member the result. The whole
// group must call it, and in a loop pass a barrier before the next turn. `name` is for its shared arrays.
U32 ReduceOverTeam(Kernel& k, const std::string& name, U32 own, int team,
                   const std::function<U32(U32, U32)>& combine);

}  // namespace rung
