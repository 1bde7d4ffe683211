#pragma once

#include <rung/litert/splice.h>

#include <map>

namespace rung::litert {

// A tensor or an operator of a model.
struct Place {
  int subgraph = 0;
  int index = 0;
};

// Builds changed copies of the tables of a model that ReadModel has accepted.
class NewTables {
 public:
  explicit NewTables(const FlatTable& root);

  // With zero points of 0. The tensors are dense constants.
  void MakeInt8(const std::vector<Place>& tensors, const std::vector<float>& scales, int axis);
  // Makes the codes of the operators ask for at least this version.
  void RaiseVersions(const std::vector<Place>& operators, int version);

  // Call it once, last. The edits borrow from this object.
  void Finish(FileEdits& edits);

 private:
  using Offset = flatbuffers::Offset<void>;

  template <typename T>
  Offset CopyVector(const FlatTable& old, int field);
  Offset CopyString(const FlatTable& old, int field);
  template <typename T>
  void CopyScalar(const FlatTable& old, int field);
  void AddTensor(const FlatTable& old, Offset scales, Offset zero_points, int axis);
  void AddCode(const FlatTable& old, int version);

  std::vector<FlatTable> codes_;
  std::vector<std::vector<FlatTable>> tensors_;
  std::vector<std::vector<FlatTable>> operators_;
  std::map<uint32_t, int> versions_;
  flatbuffers::FlatBufferBuilder builder_;
  // Their tables count from the builder's end.
  std::vector<FileEdits::Replacement> replacements_;
};

}  // namespace rung::litert
