#include <rung/cli/model_request.h>

#include <rung/cli/mapped_file.h>
#include <rung/cli/request.h>
#include <rung/litert/reader.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

namespace rung::cli {
namespace {

Int64 Int64Of(const litert::Tensor& tensor) {
  return tensor.type == litert::ElementType::kInt64 ? Int64::kAsPairs : Int64::kNone;
}

std::string TypeAndShape(const litert::Tensor& tensor) {
  return NameOf(tensor.type) + tensor.shape.ToString();
}

std::string Describe(const litert::Tensor& tensor) {
  return absl::StrCat(TypeAndShape(tensor), " \"", absl::CEscape(tensor.name), "\"");
}

// Wide integers are mostly indices and masks, so they are 0 or 1.
absl::StatusOr<HostTensor> RandomFor(const litert::Tensor& tensor, uint32_t seed) {
  RUNG_ASSIGN_OR_RETURN(const TensorDef def, litert::DefOf(tensor));
  RUNG_ASSIGN_OR_RETURN(HostTensor data, RandomInput(def, Role::kData, seed));
  if (def.type != DataType::kInt32) return data;
  const bool is_int64 = Int64Of(tensor) == Int64::kAsPairs;
  for (int64_t i = 0, count = data.size(); i < count; ++i)
    data.SetInt(i, is_int64 && i % 2 == 1 ? 0 : data.GetInt(i) & 1);
  return data;
}

absl::StatusOr<HostTensor> LoadInput(const std::string& word, const litert::Tensor& tensor, uint32_t seed) {
  const absl::Status mismatch = Invalid("the model takes ", Describe(tensor), ", and ", word, " is ");
  if (HasMark(word, ':')) {
    const bool is_int64 = word.starts_with("i64:");
    const absl::StatusOr<TensorDef> def = ParseTensorDef(is_int64 ? "i32:" + word.substr(4) : word);
    RUNG_RETURN_IF_ERROR(AsWrongUsage(def.status()));
    const std::string given = is_int64 ? "int64" + def->shape.ToString() : def->ToString();
    return given == TypeAndShape(tensor) ? RandomFor(tensor, seed) : Invalid(mismatch.message(), given);
  }
  RUNG_ASSIGN_OR_RETURN(const TensorDef expected, litert::DefOf(tensor));
  RUNG_ASSIGN_OR_RETURN(HostTensor data, ReadNpyFile(word, Int64Of(tensor)));
  if (data.def() != expected) return Invalid(mismatch.message(), data.def().ToString());
  return data;
}

absl::StatusOr<std::vector<HostTensor>> LoadInputs(const litert::Subgraph& graph,
                                                   const std::vector<std::string>& words, Inputs need) {
  if (words.size() != graph.inputs.size() && (!words.empty() || need == Inputs::kRequired)) {
    const auto describe = [&](std::string* text, int index) {
      absl::StrAppend(text, "\n  ", Describe(graph.tensors[index]));
    };
    return absl::Status(
        kWrongUsage,
        absl::StrCat("the model takes ", graph.inputs.size(), graph.inputs.size() == 1 ? " input" : " inputs",
                     ", not ", words.size(), ":", absl::StrJoin(graph.inputs, "", describe)));
  }
  std::vector<HostTensor> inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const litert::Tensor& tensor = graph.tensors[graph.inputs[i]];
    absl::StatusOr<HostTensor> input = words.empty() ? RandomFor(tensor, i) : LoadInput(words[i], tensor, i);
    RUNG_RETURN_IF_ERROR(WithContext(absl::StrCat("input ", i), input.status()));
    inputs.push_back(*std::move(input));
  }
  return inputs;
}

}  // namespace

absl::StatusOr<ModelRequest> ParseModelRequest(const Arguments& arguments, Inputs inputs) {
  RUNG_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(arguments.model));
  const absl::StatusOr<litert::Model> model = litert::ReadModel(file.bytes());
  RUNG_RETURN_IF_ERROR(WithContext(arguments.model, model.status()));
  const litert::Subgraph& graph = model->subgraphs[0];
  litert::LoweringOptions options = litert::DefaultOptionsFor(graph);
  options.allow_inexact |= arguments.allow_inexact;
  absl::StatusOr<litert::LoweredModel> lowered = litert::Lower(graph, options);
  if (!lowered.ok()) return Invalid("cannot run ", arguments.model, ":\n", lowered.status().message());

  ModelRequest request = {*std::move(lowered)};
  RUNG_ASSIGN_OR_RETURN(request.inputs, LoadInputs(graph, arguments.words, inputs));
  for (const int index : graph.outputs) {
    const litert::Tensor& tensor = graph.tensors[index];
    RUNG_ASSIGN_OR_RETURN(const TensorDef def, litert::DefOf(tensor));
    request.outputs.push_back({def, Int64Of(tensor), Describe(tensor)});
  }
  return request;
}

absl::StatusOr<ModelRun> ModelRun::Create(Runtime& runtime, const ModelRequest& request,
                                          const CompileOptions& options) {
  RUNG_ASSIGN_OR_RETURN(litert::Session session, litert::Session::Create(runtime, request.model, options));
  ModelRun run(std::move(session));
  for (const HostTensor& input : request.inputs) run.input_bytes_.push_back(input.bytes());
  for (const ModelRequest::Output& output : request.outputs) {
    RUNG_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Zeros(output.def));
    run.output_bytes_.push_back(run.outputs_.emplace_back(std::move(tensor)).bytes());
  }
  return run;
}

}  // namespace rung::cli
