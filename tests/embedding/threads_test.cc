// The rules for threads in docs/embedding.md. scripts/test_slow.sh runs this under ThreadSanitizer.

#include <rung/tasks/quantize_and_dequantize.h>

#include <mutex>
#include <thread>

#include "../support/temporary_folder.h"
#include "small_model.h"

namespace rung::test {
namespace {

class Threads : public testing::TestWithParam<Backend> {};
INSTANTIATE_TEST_SUITE_P(, Threads, testing::ValuesIn(kBackends), NameOfBackend);

// Not std::async, whose work runs within pthread_once, where the sanitizer as the script sets it sees
// nothing.
void OnThreads(int count, const std::function<void()>& work) {
  std::vector<std::thread> threads(count);
  for (std::thread& thread : threads) thread = std::thread([&] { EXPECT_NO_THROW(work()); });
  for (std::thread& thread : threads) thread.join();
}

TEST_P(Threads, RuntimesShareOperationsNetworksHostTensorsAndACacheFolder) {
  const TemporaryFolder cache;
  const SmallModel model;
  const QuantizeAndDequantizeAttributes attributes = {.min = 0, .max = 64, .scale = 4};
  const GPUOperation operation = Must(CreateQuantizeAndDequantize({{model.input.def()}}, attributes));
  const HostTensor rounded = Must(QuantizeAndDequantizeReference({model.input}, attributes));
  OnThreads(4, [&] {
    for (int life = 0; life < 2; ++life) {
      const auto runtime = Must(OpenRuntime({.backend = GetParam()}, {.cache_folder = cache.path()}));
      const HostTensor result = Must(runtime->Run(operation, {model.input}));
      EXPECT_TRUE(std::ranges::equal(result.bytes(), rounded.bytes()));
      Must(model.CompileAndRun(*runtime));
    }
  });
}

TEST_P(Threads, TakeTurnsWithOneRuntime) {
  const SmallModel model;
  std::unique_ptr<Runtime> runtime;
  OnThreads(1, [&] { runtime = Must(OpenRuntime({.backend = GetParam()})); });
  std::optional<Executable> executable;
  OnThreads(1, [&] { executable = Must(model.Compile(*runtime)); });
  std::mutex turn;
  OnThreads(4, [&] {
    for (int run = 0; run < 20; ++run) {
      const std::lock_guard lock(turn);
      Must(run % 5 == 0 ? model.CompileAndRun(*runtime) : model.Run(*executable));
    }
  });
  OnThreads(1, [&] { executable.reset(); });
  OnThreads(1, [&] { runtime.reset(); });
}

}  // namespace
}  // namespace rung::test
