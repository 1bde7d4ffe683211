#pragma once

#include <rung/graph/graph.h>

// Rewrites of a sized graph.

namespace rung {

// Evaluates the layers whose inputs are all constants, but for those that would make much of little.
absl::Status FoldConstants(Graph& graph);

// Drops what no output depends on. Inputs stay.
void RemoveDeadLayers(Graph& graph);

// Turns a concatenation of very many parts into a tree of smaller ones, each of which is a modest kernel.
absl::Status SplitWideConcats(Graph& graph);

// Those three.
absl::Status Simplify(Graph& graph);

// Replaces each quantization marker that has one constant range and at most 16 bits with a Quantize and a
// Dequantize over the same levels. Unlike the other passes it changes results: ties go to even.
absl::Status LowerMarkers(Graph& graph);

// Makes the graph anew. For each node in turn, `rewrite` gets it with its inputs renumbered, and may
// change it and add nodes before it. With false the node is dropped.
absl::Status Rebuild(Graph& graph,
                     const std::function<absl::StatusOr<bool>(int index, Node&, Graph&)>& rewrite);

}  // namespace rung
