#pragma once

#include <rung/cli/chosen_device.h>
#include <rung/cli/commands.h>
#include <rung/tasks/check.h>

// From the command line to an operation, its inputs and a device.

namespace rung::cli {

class Request {
 public:
  // Reads the files and validates the operation. Random data for input 0 is left to FillData.
  static absl::StatusOr<Request> Parse(const Arguments& arguments);

  // Refuses first what `runtime`, if there is one, could not hold.
  absl::Status FillData(Runtime* runtime);

  const Sample& sample() const { return sample_; }
  const GPUOperation& operation() const { return prepared_.operation; }
  // Those that are not constants.
  const std::vector<HostTensor>& inputs() const { return prepared_.inputs; }

 private:
  Sample sample_;
  PreparedSample prepared_;
  bool data_is_random_ = false;
};

absl::Status AsWrongUsage(const absl::Status& status);

// Whether `word` is ATTR=VALUE or TYPE:SHAPE, by its mark. A word that could be a path is one, whatever else
// it holds.
bool HasMark(const std::string& word, char mark);

}  // namespace rung::cli
