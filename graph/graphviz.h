#pragma once

#include <rung/graph/schedule.h>

#include <string>

namespace rung {

// A box for each layer; or with a schedule, for each step, input and output.
std::string Graphviz(const Graph& graph);
std::string Graphviz(const Graph& graph, const Schedule& schedule);

}  // namespace rung
