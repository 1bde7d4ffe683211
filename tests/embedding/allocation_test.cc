// A run allocates nothing in rung's own code, the back ends included.

#include <dlfcn.h>

#include <cstdlib>
#include <new>

#include "small_model.h"

namespace {

thread_local bool is_counting = false;
thread_local int allocations = 0;

// rung is linked into this program, and the drivers are not. Abseil and the C++ runtime may allocate for
// either, so they count.
bool IsDriver(void* caller) {
  Dl_info own = {};
  Dl_info found = {};
  dladdr(reinterpret_cast<void*>(&IsDriver), &own);
  dladdr(caller, &found);
  const std::string_view file = found.dli_fname != nullptr ? found.dli_fname : "";
  return found.dli_fbase != own.dli_fbase && file.find("libabsl") == std::string_view::npos &&
         file.find("libstdc++") == std::string_view::npos;
}

}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) {
  if (is_counting && !IsDriver(__builtin_return_address(0))) ++allocations;
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace rung::test {
namespace {

class Allocations : public testing::TestWithParam<Backend> {};
INSTANTIATE_TEST_SUITE_P(, Allocations, testing::ValuesIn(kBackends), NameOfBackend);

template <typename Work>
int AllocationsOf(const Work& work) {
  allocations = 0;
  is_counting = true;
  const absl::Status status = work();
  is_counting = false;
  Must(status);
  return allocations;
}

TEST_P(Allocations, NoneInARunOrAReplay) {
  const SmallModel model;
  // The minimal profile copies through a staging buffer.
  for (const Profile profile : {Profile::kFull, Profile::kMinimal}) {
    const auto runtime = Must(OpenRuntime({.backend = GetParam(), .profile = profile}));
    Executable executable = Must(model.Compile(*runtime));
    EXPECT_GT(AllocationsOf([&] { return model.Run(executable); }), 0) << "the counter is blind";

    std::vector<std::byte> result(model.expected.bytes().size());
    const std::span<const std::byte> inputs[] = {model.input.bytes()};
    const std::span<std::byte> outputs[] = {result};
    EXPECT_EQ(AllocationsOf([&] { return executable.Run(inputs, outputs); }), 0);
    EXPECT_EQ(AllocationsOf([&] { return executable.Replay(); }), 0);
    EXPECT_TRUE(std::ranges::equal(result, model.expected.bytes()));
  }
}

}  // namespace
}  // namespace rung::test
