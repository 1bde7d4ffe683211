#include "../support/device_test.h"
#include "../support/forwarding_device.h"
#include "../support/temporary_folder.h"

namespace rung::test {
namespace {

// Runs for real, but each dispatch takes one microsecond by its clock, however busy the machine is.
class SteadyRecording final : public Recording {
 public:
  SteadyRecording(std::unique_ptr<Recording> real, double microseconds)
      : real_(std::move(real)), microseconds_(microseconds) {}

  absl::Status Run() override { return real_->Run(); }
  absl::StatusOr<double> RunTimed() override {
    RUNG_RETURN_IF_ERROR(real_->RunTimed().status());
    return microseconds_;
  }

 private:
  std::unique_ptr<Recording> real_;
  double microseconds_;
};

class SteadyDevice final : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  absl::StatusOr<std::unique_ptr<Recording>> Record(std::vector<Dispatch> dispatches) override {
    const auto microseconds = static_cast<double>(dispatches.size());
    RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Recording> real, ForwardingDevice::Record(std::move(dispatches)));
    return std::make_unique<SteadyRecording>(std::move(real), microseconds);
  }
};

// A product whose i-th launch takes as long as `costs[i]` of them.
class TunerTest : public DeviceTest {
 protected:
  static Launch LaunchNumber(int i) { return {.group_size = 4, .repeats = 1 << i, .tile = {2, 4, 4, 1}}; }

  GPUOperation WithCosts(const std::vector<int>& costs) const {
    std::vector<Launch> launches(costs.size());
    for (int i = 0; i < std::ssize(costs); ++i) launches[i] = LaunchNumber(i);
    GPUOperation operation = prepared_.operation;
    operation.launches = [launches](const DeviceInfo&) { return launches; };
    operation.plan = [=, once = operation.plan](const DeviceInfo& device, const Launch& launch, Plan& plan) {
      const int cost = costs[std::find(launches.begin(), launches.end(), launch) - launches.begin()];
      for (int i = 0; i < cost; ++i) RUNG_RETURN_IF_ERROR(once(device, LaunchNumber(0), plan));
      return absl::OkStatus();
    };
    return operation;
  }

  std::unique_ptr<Runtime> Open() const {
    return Must(
        Runtime::Create(std::make_unique<SteadyDevice>(NewDevice()), {.cache_folder = folder_.path()}));
  }

  Launch Tune(const GPUOperation& operation, const TuneOptions& options = {1e6}) const {
    const std::unique_ptr<Runtime> own = Open();
    const Runtime::Tensors tensors = Must(own->MakeResident(operation, prepared_.inputs));
    const Launch tuned = Must(own->Tune(operation, tensors.inputs, tensors.outputs, options));
    EXPECT_EQ(own->LaunchOf(operation), tuned);
    EXPECT_TRUE(SameBits(Must(sample_.operation.reference(sample_.inputs)),
                         Must(own->Run(operation, prepared_.inputs))));
    return tuned;
  }

 private:
  TemporaryFolder folder_;
  Sample sample_ = Random(
      "UniformQuantizedDotHybrid f32:2x16 i8:16x16 f32: i32: rhs_quantization_min_val=-128 "
      "rhs_quantization_max_val=127");
  PreparedSample prepared_ = Must(Prepare(sample_, Parameters::kConstant));
};
RUNG_ON_EACH_BACKEND(TunerTest);

TEST_P(TunerTest, TheFastestLaunchIsKeptForLaterRuntimes) {
  const GPUOperation operation = WithCosts({3, 2, 1, 2});
  std::vector<std::pair<int, int>> progress;
  EXPECT_EQ(Tune(operation, {1e6, [&](int done, int all) { progress.emplace_back(done, all); }}),
            LaunchNumber(2));
  EXPECT_EQ(progress, (std::vector<std::pair<int, int>>{{1, 4}, {2, 4}, {3, 4}, {4, 4}}));
  EXPECT_EQ(Open()->LaunchOf(operation), LaunchNumber(2));
  EXPECT_EQ(runtime().LaunchOf(operation), LaunchNumber(0));
  // That launch is no longer offered.
  EXPECT_EQ(Open()->LaunchOf(WithCosts({3, 2})), LaunchNumber(0));
}

TEST_P(TunerTest, TheDefaultWinsATie) { EXPECT_EQ(Tune(WithCosts({1, 1})), LaunchNumber(0)); }

TEST_P(TunerTest, NothingIsTriedBeyondTheBudget) {
  EXPECT_EQ(Tune(WithCosts({2, 1}), {.budget_seconds = 0}), LaunchNumber(0));
}

}  // namespace
}  // namespace rung::test
