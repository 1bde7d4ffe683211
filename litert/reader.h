#pragma once

#include <rung/litert/model.h>

#include <span>
#include <vector>

namespace rung::litert {

struct FileLayout;

struct Model {
  // At least one. The first is the one that runs.
  std::vector<Subgraph> subgraphs;
};

// Reads a .tflite file, whose `bytes` are aligned to 4 and outlive the model: its constants point into them.
//
// Verifies every offset, index and size; that scales fit their shape and are positive, or 0 for a channel of
// zeros; and that each tensor is written once, before it is read. An operator or a tensor that rung cannot
// compute with is no error here. The limits are in docs/models.md. `layout` is for rewriting the file.
absl::StatusOr<Model> ReadModel(std::span<const std::byte> bytes, FileLayout* layout = nullptr);

}  // namespace rung::litert
