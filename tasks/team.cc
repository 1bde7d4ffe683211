#include <rung/tasks/team.h>

namespace rung {

U32 ReduceOverTeam(Kernel& k, const std::string& name, U32 own, int team,
                   const std::function<U32(U32, U32)>& combine) {
  const U32 self = k.LocalIndex();
  // Up to 8 values are combined between barriers, which cost more than the loads.
  for (int stride = 1; stride < team; stride *= 8) {
    const Memory values = k.Shared(absl::StrCat(name, stride), k.group_size(), own.lanes());
    values.Store(self, own);
    k.Barrier();
    for (int other = stride; other < std::min(team, 8 * stride); other += stride)
      own = combine(own, values.Load(self ^ other, own.lanes()));
  }
  return own;
}

}  // namespace rung
