#include <rung/litert/new_tables.h>

#include <rung/litert/file_schema.h>

namespace rung::litert {
namespace {

flatbuffers::voffset_t Slot(int field) { return flatbuffers::FieldIndexToOffset(field); }

}  // namespace

NewTables::NewTables(const FlatTable& root) : codes_(root.Tables(ModelField::kOperatorCodes)) {
  for (const FlatTable& subgraph : root.Tables(ModelField::kSubgraphs)) {
    tensors_.push_back(subgraph.Tables(SubgraphField::kTensors));
    operators_.push_back(subgraph.Tables(SubgraphField::kOperators));
  }
}

template <typename T>
NewTables::Offset NewTables::CopyVector(const FlatTable& old, int field) {
  return old.Has(field) ? builder_.CreateVector(old.Vector<T>(field)).Union() : Offset();
}

NewTables::Offset NewTables::CopyString(const FlatTable& old, int field) {
  return old.Has(field) ? builder_.CreateString(old.String(field)).Union() : Offset();
}

template <typename T>
void NewTables::CopyScalar(const FlatTable& old, int field) {
  builder_.AddElement<T>(Slot(field), old.Scalar<T>(field), 0);
}

void NewTables::MakeInt8(const std::vector<Place>& tensors, const std::vector<float>& scales, int axis) {
  const Offset stored_scales = builder_.CreateVector(scales).Union();
  const Offset zero_points = builder_.CreateVector(std::vector<int64_t>(scales.size())).Union();
  for (const Place& place : tensors)
    AddTensor(tensors_[place.subgraph][place.index], stored_scales, zero_points, axis);
}

void NewTables::RaiseVersions(const std::vector<Place>& operators, int version) {
  for (const Place& place : operators) {
    int& needed = versions_[operators_[place.subgraph][place.index].Scalar<uint32_t>(OperatorField::kCode)];
    needed = std::max(needed, version);
  }
}

void NewTables::Finish(FileEdits& edits) {
  for (const auto& [index, version] : versions_) {
    if (codes_[index].Scalar<int32_t>(OperatorCodeField::kVersion, 1) < version)
      AddCode(codes_[index], version);
  }
  builder_.Finish(Offset(builder_.EndTable(builder_.StartTable())));
  edits.tables = {builder_.GetBufferPointer(), builder_.GetSize()};
  for (const auto& [referrer, table] : replacements_)
    edits.replacements.push_back({referrer, builder_.GetSize() - table});
}

void NewTables::AddTensor(const FlatTable& old, Offset scales, Offset zero_points, int axis) {
  const FlatTable old_quantization = old.Table(TensorField::kQuantization);
  const Offset min = CopyVector<float>(old_quantization, QuantizationField::kMin);
  const Offset max = CopyVector<float>(old_quantization, QuantizationField::kMax);
  const Offset shape = CopyVector<int32_t>(old, TensorField::kShape);
  const Offset signature = CopyVector<int32_t>(old, TensorField::kShapeSignature);
  const Offset name = CopyString(old, TensorField::kName);

  auto start = builder_.StartTable();
  builder_.AddOffset(Slot(QuantizationField::kMin), min);
  builder_.AddOffset(Slot(QuantizationField::kMax), max);
  builder_.AddOffset(Slot(QuantizationField::kScales), scales);
  builder_.AddOffset(Slot(QuantizationField::kZeroPoints), zero_points);
  builder_.AddElement<int32_t>(Slot(QuantizationField::kAxis), axis, 0);
  const Offset quantization(builder_.EndTable(start));

  start = builder_.StartTable();
  builder_.AddOffset(Slot(TensorField::kShape), shape);
  builder_.AddOffset(Slot(TensorField::kShapeSignature), signature);
  builder_.AddOffset(Slot(TensorField::kName), name);
  builder_.AddOffset(Slot(TensorField::kQuantization), quantization);
  CopyScalar<uint32_t>(old, TensorField::kBuffer);
  CopyScalar<uint8_t>(old, TensorField::kHasRank);
  builder_.AddElement<uint8_t>(Slot(TensorField::kType), FileType::kInt8, 0);
  replacements_.push_back({old.referrer(), builder_.EndTable(start)});
}

void NewTables::AddCode(const FlatTable& old, int version) {
  const Offset name = CopyString(old, OperatorCodeField::kCustomName);
  const auto start = builder_.StartTable();
  builder_.AddOffset(Slot(OperatorCodeField::kCustomName), name);
  builder_.AddElement<int32_t>(Slot(OperatorCodeField::kVersion), version, 1);
  CopyScalar<int32_t>(old, OperatorCodeField::kCode);
  CopyScalar<int8_t>(old, OperatorCodeField::kOldCode);
  replacements_.push_back({old.referrer(), builder_.EndTable(start)});
}

}  // namespace rung::litert
