// Needs mock_driver.cc on LD_LIBRARY_PATH under the names of both loaders.

#include <dlfcn.h>
#include <rung/backends/opencl/embedding.h>
#include <rung/backends/vulkan/embedding.h>

#include <set>

#include "../support/temporary_folder.h"
#include "mock_driver.h"
#include "small_model.h"

namespace rung::test {
namespace {

namespace fs = std::filesystem;

// Both names must lead to the mock before it loads the real loaders, which have the same names.
MockDriver& Driver() {
  dlopen("libvulkan.so.1", RTLD_NOW);
  void* find = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "rung_mock_driver");
  if (find == nullptr) throw std::runtime_error("the mock driver is not on LD_LIBRARY_PATH");
  return *reinterpret_cast<MockDriver* (*)()>(find)();
}

class WithMock : public testing::Test {
 protected:
  ~WithMock() override {
    driver_.fault_of = nullptr;
    driver_.repeats_device = false;
  }

  void ExpectNothingLeft() {
    for (const auto& [object, call] : std::exchange(driver_.held, {}))
      ADD_FAILURE() << "a leak from " << call;
    for (const std::string& call : std::exchange(driver_.misuses, {})) ADD_FAILURE() << "a stray " << call;
    EXPECT_FALSE(std::exchange(driver_.is_busy, false)) << "work is left running";
  }

  MockDriver& driver_ = Driver();
  const SmallModel model_;
};

class Faults : public WithMock, public testing::WithParamInterface<Backend> {
 protected:
  using Life = std::function<absl::Status()>;
  using Filter = std::function<bool(std::string_view call)>;

  absl::Status Live(Profile profile, const RuntimeOptions& options) const {
    RUNG_ASSIGN_OR_RETURN(const auto runtime,
                          OpenRuntime({.backend = GetParam(), .profile = profile}, options));
    RUNG_ASSIGN_OR_RETURN(Executable executable, model_.Compile(*runtime));
    RUNG_RETURN_IF_ERROR(model_.Run(executable));
    return executable.ReplayTimed().status();
  }

  // Lives once for each call that passes the filter, failing that call; or with kLostDevice, all from it on.
  // Returns how many lives ended in an error.
  int FailInTurn(Fault fault, const Life& life, const Filter& filter = nullptr) {
    int errors = 0;
    for (int victim = 0; !HasFailure(); ++victim) {
      int count = 0;
      std::string failed;
      driver_.fault_of = [&](std::string_view call) {
        if (fault == Fault::kLostDevice && !failed.empty()) return fault;
        if ((filter && !filter(call)) || count++ != victim) return Fault::kNone;
        failed = call;
        return fault;
      };
      const absl::Status status = life();
      driver_.fault_of = nullptr;
      SCOPED_TRACE(absl::StrCat("call ", victim, ", ", failed, ": ", status.ToString()));
      ExpectNothingLeft();
      // The last life has no fault, and shows that all is well after the others.
      if (failed.empty()) {
        EXPECT_TRUE(status.ok());
        break;
      }
      // rung gets round some single failures, and then the model has checked its results.
      EXPECT_FALSE(fault == Fault::kLostDevice && status.ok());
      errors += status.ok() ? 0 : 1;
      EXPECT_TRUE(OpenDevice({.backend = GetParam()}).ok());
    }
    return errors;
  }

  // With every program in a cache, as compiling for each call would take too long.
  void FailEachCall(Fault fault, Profile profile) {
    const TemporaryFolder cache;
    Must(Live(profile, {.cache_folder = cache.path()}));
    const RuntimeOptions options = {.cache_folder = cache.path(), .cache_is_read_only = true};
    EXPECT_GT(FailInTurn(fault, [&] { return Live(profile, options); }), 30);
  }
};
INSTANTIATE_TEST_SUITE_P(, Faults, testing::ValuesIn(kBackends), NameOfBackend);

// On Vulkan the minimal profile makes more calls, for its staging copies.
TEST_P(Faults, EachCallRunsOutOfMemory) { FailEachCall(Fault::kFailure, Profile::kMinimal); }

TEST_P(Faults, TheDeviceIsLostAtEachCall) { FailEachCall(Fault::kLostDevice, Profile::kFull); }

TEST_P(Faults, EachCallOfAFirstCompileFails) {
  const Life first_life = [&] {
    const TemporaryFolder cache;
    return Live(Profile::kMinimal, {.cache_folder = cache.path()});
  };
  const std::set<std::string_view> calls = {"clCreateProgramWithSource", "clBuildProgram", "clGetProgramInfo",
                                            "vkCreateComputePipelines", "vkGetPipelineCacheData"};
  EXPECT_GT(FailInTurn(Fault::kFailure, first_life, [&](auto call) { return calls.contains(call); }), 0);
}

TEST_P(Faults, EachCallOfAnAsynchronousRunFails) {
  const TemporaryFolder cache;
  bool is_armed = false;
  const Life life = [&]() -> absl::Status {
    is_armed = false;
    const auto runtime = Must(OpenRuntime({.backend = GetParam()}, {.cache_folder = cache.path()}));
    Executable executable = Must(model_.Compile(*runtime));
    is_armed = true;
    RUNG_ASSIGN_OR_RETURN(const auto recording,
                          executable.RecordOn(executable.inputs(), executable.outputs()));
    absl::Status status;
    if (GetParam() == Backend::kVulkan) {
      status = vulkan::Submit(*recording).status();
    } else {
      const absl::StatusOr<cl_event> done = opencl::Enqueue(*recording);
      // The event is the caller's.
      if (done.ok()) driver_.held.erase(*done);
      status = done.status();
    }
    status.Update(model_.Run(executable));
    status.Update(recording->Run());
    return status;
  };
  for (const Fault fault : {Fault::kFailure, Fault::kLostDevice})
    EXPECT_GT(FailInTurn(fault, life, [&](auto) { return is_armed; }), 5);
}

TEST_P(Faults, AShippedCacheCompilesAndWritesNothing) {
  const TemporaryFolder built;
  Must(Live(Profile::kFull, {.cache_folder = built.path()}));
  const TemporaryFolder shipped;
  fs::copy(built.path(), shipped.path());
  const auto snapshot = [&] {
    std::map<fs::path, fs::file_time_type> times = {{shipped.path(), fs::last_write_time(shipped.path())}};
    for (const fs::path& file : shipped.Files()) times[file] = fs::last_write_time(file);
    return times;
  };
  const auto before = snapshot();
  const RuntimeOptions options = {.cache_folder = shipped.path(), .cache_is_read_only = true};
  driver_.fault_of = [](auto call) {
    return call == "clCreateProgramWithSource" ? Fault::kFailure : Fault::kNone;
  };
  const auto runtime = Must(OpenRuntime({.backend = GetParam(), .profile = Profile::kFull}, options));
  Must(model_.CompileAndRun(*runtime));
  EXPECT_EQ(runtime->compilations(), 0);

  // What it lacks is compiled, and not added.
  driver_.fault_of = nullptr;
  Must(Live(Profile::kMinimal, options));
  EXPECT_TRUE(snapshot() == before);
}

TEST_F(WithMock, TheDefaultIsVulkanWhereverOpenClBreaks) {
  for (const std::string_view broken : {"clGetPlatformIDs", "clGetDeviceInfo", "clCreateContext",
                                        "clBuildProgram", "clEnqueueNDRangeKernel"}) {
    driver_.fault_of = [&](auto call) { return call == broken ? Fault::kFailure : Fault::kNone; };
    EXPECT_TRUE(Must(OpenRuntime({.profile = Profile::kMinimal}))->info().target.language == Language::kGlsl)
        << broken;
    EXPECT_FALSE(OpenRuntime({.backend = Backend::kOpenCl, .profile = Profile::kMinimal}).ok()) << broken;
    ExpectNothingLeft();
  }
}

TEST_F(WithMock, ABrokenVulkanDeviceHidesNoOther) {
  driver_.repeats_device = true;
  EXPECT_EQ(Must(ListDevices(Backend::kVulkan)).size(), 2u);
  int asked = 0;
  driver_.fault_of = [&](auto call) {
    return call == "vkEnumerateDeviceExtensionProperties" && asked++ == 0 ? Fault::kFailure : Fault::kNone;
  };
  EXPECT_EQ(Must(ListDevices(Backend::kVulkan)).size(), 1u);
}

TEST_F(WithMock, WithBothBrokenTheErrorSaysWhatWasTried) {
  for (const char* opencl : {"clGetDeviceIDs", "clCreateContext"}) {
    for (const char* vulkan : {"vkCreateInstance", "vkCreateDevice"}) {
      driver_.fault_of = [&](auto call) {
        return call == opencl || call == vulkan ? Fault::kFailure : Fault::kNone;
      };
      const absl::Status status = OpenRuntime().status();
      for (const char* part : {"OpenCL: ", opencl, "Vulkan: ", vulkan}) EXPECT_TRUE(FailsWith(status, part));
      ExpectNothingLeft();
    }
  }
}

}  // namespace
}  // namespace rung::test
