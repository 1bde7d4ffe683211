#include <rung/litert/reader.h>

#include <rung/litert/file_options.h>
#include <rung/litert/file_schema.h>
#include <rung/litert/file_tensor.h>

#include <algorithm>

namespace rung::litert {
namespace {

constexpr uint32_t kSchemaVersion = 3;

absl::Status CheckTensorIndices(const std::vector<int>& indices, const Subgraph& graph,
                                bool may_omit = false) {
  for (const int index : indices) {
    if (!may_omit || index != kOmitted)
      RUNG_RETURN_IF_ERROR(CheckIndex("tensor", index, graph.tensors.size()));
  }
  return absl::OkStatus();
}

// Also turns empty tensors that nothing writes into constants: a file cannot tell those from missing data.
absl::Status CheckDataFlow(Subgraph& graph) {
  constexpr int kNothing = -2;
  constexpr int kCaller = -1;
  std::vector<int> writers(graph.tensors.size(), kNothing);
  const auto write = [&](int tensor, int writer) {
    if (graph.tensors[tensor].constant && writer != kCaller)
      return Invalid("operator ", writer, " writes tensor ", tensor, ", which is a constant");
    if (std::exchange(writers[tensor], writer) != kNothing)
      return Invalid("tensor ", tensor, " is written twice");
    return absl::OkStatus();
  };
  const int count = static_cast<int>(graph.operators.size());
  for (const int input : graph.inputs) {
    RUNG_RETURN_IF_ERROR(write(input, kCaller));
    if (graph.tensors[input].constant) graph.tensors[input].unsupported = "is both an input and a constant";
  }
  for (int op = 0; op < count; ++op) {
    for (const int output : graph.operators[op].outputs) RUNG_RETURN_IF_ERROR(write(output, op));
  }
  for (int op = 0; op <= count; ++op) {
    for (const int index : op < count ? graph.operators[op].inputs : graph.outputs) {
      if (index == kOmitted) continue;
      if (writers[index] >= op) {
        return Invalid("the graph is cyclic or out of order: operator ", op, " reads tensor ", index,
                       " before operator ", writers[index], " writes it");
      }
      Tensor& tensor = graph.tensors[index];
      if (writers[index] != kNothing || tensor.constant || !tensor.unsupported.empty()) continue;
      if (tensor.shape.elements() > 0)
        return Invalid("tensor ", index, " is read, but has no data and nothing writes it");
      tensor.constant.emplace();
    }
  }
  return absl::OkStatus();
}

class Reader {
 public:
  Reader(std::span<const std::byte> bytes, FileLayout* layout) : file_(bytes, layout) {}

  absl::StatusOr<Model> Read() {
    const FlatTable root = file_.Root();
    root.NoteKnownFields("the model", ModelField::kCount);
    const auto version = root.Scalar<uint32_t>(ModelField::kVersion);
    RUNG_RETURN_IF_ERROR(file_.status());
    if (version != kSchemaVersion)
      return Invalid("its schema has version ", version, "; rung reads ", kSchemaVersion);
    RUNG_RETURN_IF_ERROR(
        ForEach(root, ModelField::kBuffers, "buffer", [&](const FlatTable& t) { return ReadBuffer(t); }));
    RUNG_RETURN_IF_ERROR(ForEach(root, ModelField::kOperatorCodes, "operator code",
                                 [&](const FlatTable& t) { return ReadCode(t); }));
    RUNG_RETURN_IF_ERROR(ForEach(root, ModelField::kSubgraphs, "subgraph",
                                 [&](const FlatTable& t) { return ReadSubgraph(t); }));
    if (model_.subgraphs.empty()) return Invalid("it has no subgraph");
    RUNG_RETURN_IF_ERROR(ForEach(root, ModelField::kSignatures, "signature",
                                 [&](const FlatTable& t) { return VerifySignature(t); }));
    RUNG_RETURN_IF_ERROR(VerifyMetadata(root));
    return std::move(model_);
  }

 private:
  struct Code {
    BuiltinCode code;
    std::string custom_name;
  };

  // Damage to the file comes first, since it makes fields read as absent and so causes other errors.
  template <typename Read>
  absl::Status ForEach(const FlatTable& parent, int field, const char* kind, const Read& read) {
    const std::vector<FlatTable> tables = parent.Tables(field);
    for (size_t i = 0; i < tables.size(); ++i) {
      const absl::Status status = read(tables[i]);
      RUNG_RETURN_IF_ERROR(file_.status());
      if (!status.ok()) return WithContext(absl::StrCat(kind, " ", i), status);
    }
    return file_.status();
  }

  absl::Status ReadBuffer(const FlatTable& table) {
    table.NoteKnownFields("a buffer", BufferField::kCount);
    const std::span<const std::byte> inside = table.Bytes(BufferField::kData);
    const auto outside = table.OutsideBytes(BufferField::kOffset);
    buffers_.push_back(inside.empty() ? outside.value_or(inside) : inside);
    return absl::OkStatus();
  }

  absl::Status ReadCode(const FlatTable& table) {
    table.NoteKnownFields("an operator code", OperatorCodeField::kCount);
    table.Scalar<int32_t>(OperatorCodeField::kVersion);
    const int32_t code = std::max<int32_t>(table.Scalar<int8_t>(OperatorCodeField::kOldCode),
                                           table.Scalar<int32_t>(OperatorCodeField::kCode));
    codes_.push_back({static_cast<BuiltinCode>(code), table.String(OperatorCodeField::kCustomName)});
    return absl::OkStatus();
  }

  absl::Status ReadOperator(const FlatTable& table, Subgraph& graph) {
    table.NoteKnownFields("an operator", OperatorField::kCount);
    const auto index = table.Scalar<uint32_t>(OperatorField::kCode);
    RUNG_RETURN_IF_ERROR(CheckIndex("operator code", index, codes_.size()));
    const Code& code = codes_[index];
    file_.Charge(std::ssize(code.custom_name));
    const Operator& op =
        graph.operators.emplace_back(Operator{.code = code.code,
                                              .custom_name = code.custom_name,
                                              .inputs = table.Vector<int>(OperatorField::kInputs),
                                              .outputs = table.Vector<int>(OperatorField::kOutputs),
                                              .options = ReadOptions(code.code, table)});
    table.Table(OperatorField::kOptions2).NoteOpaque();
    table.Bytes(OperatorField::kCustomOptions);
    table.Bytes(OperatorField::kMutatingInputs);
    table.OutsideBytes(OperatorField::kLargeOptionsOffset);
    RUNG_RETURN_IF_ERROR(CheckTensorIndices(table.Vector<int>(OperatorField::kIntermediates), graph, true));
    RUNG_RETURN_IF_ERROR(CheckTensorIndices(op.inputs, graph, true));
    return CheckTensorIndices(op.outputs, graph);
  }

  absl::Status ReadSubgraph(const FlatTable& table) {
    table.NoteKnownFields("a subgraph", SubgraphField::kCount);
    table.String(SubgraphField::kName);
    Subgraph& graph = model_.subgraphs.emplace_back();
    RUNG_RETURN_IF_ERROR(
        ForEach(table, SubgraphField::kTensors, "tensor", [&](const FlatTable& t) -> absl::Status {
          RUNG_ASSIGN_OR_RETURN(graph.tensors.emplace_back(), ReadTensor(t, buffers_));
          return absl::OkStatus();
        }));
    RUNG_RETURN_IF_ERROR(ForEach(table, SubgraphField::kOperators, "operator",
                                 [&](const FlatTable& t) { return ReadOperator(t, graph); }));
    graph.inputs = table.Vector<int>(SubgraphField::kInputs);
    graph.outputs = table.Vector<int>(SubgraphField::kOutputs);
    RUNG_RETURN_IF_ERROR(WithContext("inputs", CheckTensorIndices(graph.inputs, graph)));
    RUNG_RETURN_IF_ERROR(WithContext("outputs", CheckTensorIndices(graph.outputs, graph)));
    return CheckDataFlow(graph);
  }

  absl::Status VerifySignature(const FlatTable& table) {
    table.NoteKnownFields("a signature", SignatureField::kCount);
    table.String(SignatureField::kKey);
    table.String(SignatureField::kOldTag);
    const auto subgraph = table.Scalar<uint32_t>(SignatureField::kSubgraph);
    RUNG_RETURN_IF_ERROR(CheckIndex("subgraph", subgraph, model_.subgraphs.size()));
    const auto verify = [&](const FlatTable& entry) {
      entry.NoteKnownFields("a signature's entry", SignatureEntryField::kCount);
      entry.String(SignatureEntryField::kName);
      return CheckIndex("tensor", entry.Scalar<uint32_t>(SignatureEntryField::kTensor),
                        model_.subgraphs[subgraph].tensors.size());
    };
    RUNG_RETURN_IF_ERROR(ForEach(table, SignatureField::kInputs, "input", verify));
    return ForEach(table, SignatureField::kOutputs, "output", verify);
  }

  absl::Status VerifyMetadata(const FlatTable& root) {
    root.String(ModelField::kDescription);
    for (const int field : {ModelField::kExternalGroups, ModelField::kExternalBuffers}) {
      for (const FlatTable& table : root.Tables(field)) table.NoteOpaque();
    }
    for (const int32_t buffer : root.Vector<int32_t>(ModelField::kMetadataBuffers))
      RUNG_RETURN_IF_ERROR(WithContext("metadata", CheckIndex("buffer", buffer, buffers_.size())));
    return ForEach(root, ModelField::kMetadata, "metadata", [&](const FlatTable& table) {
      table.NoteKnownFields("metadata", MetadataField::kCount);
      table.String(MetadataField::kName);
      return CheckIndex("buffer", table.Scalar<uint32_t>(MetadataField::kBuffer), buffers_.size());
    });
  }

  FlatFile file_;
  std::vector<std::span<const std::byte>> buffers_;
  std::vector<Code> codes_;
  Model model_;
};

}  // namespace

absl::StatusOr<Model> ReadModel(std::span<const std::byte> bytes, FileLayout* layout) {
  if (bytes.size() < 8) return Invalid("the file is truncated: it has ", bytes.size(), " bytes");
  if (!flatbuffers::BufferHasIdentifier(bytes.data(), "TFL3")) return Invalid("it is not a .tflite file");
  return Reader(bytes, layout).Read();
}

}  // namespace rung::litert
