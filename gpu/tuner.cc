// The part of Runtime that chooses launches.

#include <rung/gpu/program_cache.h>
#include <rung/gpu/runtime.h>
#include <rung/gpu/timing.h>

#include <chrono>

namespace rung {
namespace {

// A challenger must be this much faster, so that noise does not unseat the default.
constexpr double kMargin = 0.98;

std::string KeyOf(const GPUOperation& operation, const Target& target) {
  std::string key = absl::StrCat("launch ", ToText(target.features), " ", operation.name);
  for (const Operand& input : operation.definition.inputs)
    absl::StrAppend(&key, input.constant ? " constant " : " ", input.ToString());
  for (const TensorDef& output : operation.outputs) absl::StrAppend(&key, " to ", output.ToString());
  return key;
}

}  // namespace

Launch Runtime::LaunchOf(const GPUOperation& operation) {
  const std::optional<Launch> tuned = TunedLaunchOf(operation);
  return tuned ? *tuned : operation.launches(info_).front();
}

std::optional<Launch> Runtime::TunedLaunchOf(const GPUOperation& operation) {
  const std::string key = KeyOf(operation, info_.target);
  if (const auto found = tuned_.find(key); found != tuned_.end()) return found->second;
  const std::optional<std::string> stored = programs_->LoadNote(key);
  if (!stored) return std::nullopt;
  const std::vector<Launch> launches = operation.launches(info_);
  // One that this release no longer offers is stale.
  const auto found = std::find_if(launches.begin(), launches.end(),
                                  [&](const Launch& l) { return l.ToString() == *stored; });
  return found != launches.end() ? std::optional(*found) : std::nullopt;
}

absl::StatusOr<Launch> Runtime::Tune(const GPUOperation& operation, const std::vector<DeviceTensor>& inputs,
                                     const std::vector<DeviceTensor>& outputs, const TuneOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  RUNG_ASSIGN_OR_RETURN(std::unique_ptr<Recording> champion, Record(operation, inputs, outputs));
  const Launch first = LaunchOf(operation);
  Launch best = first;
  const std::vector<Launch> launches = operation.launches(info_);
  for (int i = 0; i < std::ssize(launches); ++i) {
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() >=
        options.budget_seconds)
      break;
    // Each meets the best so far in turns, so that drifting clocks favour neither, and only two hold memory.
    if (launches[i] != first) {
      absl::StatusOr<std::unique_ptr<Recording>> challenger = Record(operation, inputs, outputs, launches[i]);
      if (!absl::IsResourceExhausted(challenger.status())) {
        RUNG_RETURN_IF_ERROR(challenger.status());
        RUNG_ASSIGN_OR_RETURN(const std::vector<double> times,
                              MedianTimes({champion.get(), challenger->get()}, 0.03));
        if (times[1] < kMargin * times[0]) {
          champion = *std::move(challenger);
          best = launches[i];
        }
      }
    }
    if (options.progress) options.progress(i + 1, static_cast<int>(launches.size()));
  }
  const std::string key = KeyOf(operation, info_.target);
  programs_->StoreNote(key, best.ToString());
  return tuned_[key] = best;
}

}  // namespace rung
