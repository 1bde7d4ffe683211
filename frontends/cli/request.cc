#include <rung/cli/request.h>

#include <rung/cli/npy.h>

#include <absl/strings/match.h>

namespace rung::cli {
namespace {

absl::StatusOr<HostTensor> LoadInput(const std::string& word) {
  if (!HasMark(word, ':')) return ReadNpyFile(word);
  const absl::StatusOr<TensorDef> def = ParseTensorDef(word);
  RUNG_RETURN_IF_ERROR(AsWrongUsage(def.status()));
  RUNG_RETURN_IF_ERROR(CheckElementCount(*def));
  // Untouched zeros cost nothing until it is known that the data is needed.
  return HostTensor::Zeros(*def);
}

// int4 data comes in an int8 file, and the attribute for its type says so.
absl::Status PackIfDeclared(const Attributes& attributes, const char* name, HostTensor& data) {
  const auto declared = attributes.find(name);
  if (declared == attributes.end() || data.type() != DataType::kInt8 ||
      *ParseDataType(declared->second) != DataType::kInt4) {
    return absl::OkStatus();
  }
  RUNG_ASSIGN_OR_RETURN(data, data.WithIntegerType(DataType::kInt4));
  return absl::OkStatus();
}

}  // namespace

absl::Status AsWrongUsage(const absl::Status& status) {
  return {status.ok() ? absl::StatusCode::kOk : kWrongUsage, status.message()};
}

bool HasMark(const std::string& word, char mark) {
  return absl::StrContains(word, mark) && word.find('/') > word.find(mark) && !word.ends_with(".npy");
}

absl::StatusOr<Request> Request::Parse(const Arguments& arguments) {
  const absl::StatusOr<const OperationSpec*> found = FindOperation(arguments.operation);
  RUNG_RETURN_IF_ERROR(AsWrongUsage(found.status()));
  const OperationSpec& spec = **found;
  const auto misuse = [&](absl::string_view cause) {
    return absl::Status(kWrongUsage,
                        absl::StrCat(spec.name, ": ", cause, "\nUsage: ", spec.name, " ", spec.synopsis));
  };
  std::vector<std::string> inputs;
  Attributes attributes;
  for (const std::string& word : arguments.words) {
    const std::string name = word.substr(0, word.find('='));
    if (!HasMark(word, '=')) {
      inputs.push_back(word);
    } else if (!attributes.emplace(name, word.substr(name.size() + 1)).second) {
      return misuse(name + " is given twice");
    }
  }
  const absl::StatusOr<BoundOperation> bound = spec.bind(attributes);
  if (!bound.ok()) return misuse(bound.status().message());
  if (const absl::Status count = CheckInputCount(inputs.size(), spec.inputs.size()); !count.ok())
    return misuse(count.message());

  Request request;
  request.sample_.operation = *bound;
  request.data_is_random_ = HasMark(inputs[0], ':');
  for (const std::string& word : inputs) {
    RUNG_ASSIGN_OR_RETURN(HostTensor input, LoadInput(word));
    request.sample_.inputs.push_back(std::move(input));
  }
  std::vector<HostTensor>& tensors = request.sample_.inputs;
  RUNG_RETURN_IF_ERROR(WithContext(spec.name, bound->shape(ShapesOf(DefinitionOf(tensors, 0))).status()));
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (!HasMark(inputs[i], ':')) continue;
    RUNG_ASSIGN_OR_RETURN(tensors[i], RandomInput(tensors[i].def(), spec.inputs[i].role, i));
  }
  RUNG_RETURN_IF_ERROR(WithContext(inputs[0], PackIfDeclared(attributes, "Tin", tensors[0])));
  if (inputs.size() > 1)
    RUNG_RETURN_IF_ERROR(WithContext(inputs[1], PackIfDeclared(attributes, "Trhs", tensors[1])));
  absl::StatusOr<PreparedSample> prepared =
      Prepare(request.sample_, arguments.dynamic ? Parameters::kOnDevice : Parameters::kConstant);
  RUNG_RETURN_IF_ERROR(WithContext(spec.name, prepared.status()));
  request.prepared_ = *std::move(prepared);
  return request;
}

absl::Status Request::FillData(Runtime* runtime) {
  if (!data_is_random_) return absl::OkStatus();
  const TensorDef def = sample_.inputs[0].def();
  for (const TensorDef& needed : {def, operation().outputs[0]}) {
    if (runtime != nullptr) RUNG_RETURN_IF_ERROR(runtime->Allocate(needed).status());
  }
  RUNG_ASSIGN_OR_RETURN(sample_.inputs[0], RandomInput(def, Role::kData, 0));
  prepared_.inputs[0] = sample_.inputs[0];
  return absl::OkStatus();
}

}  // namespace rung::cli
