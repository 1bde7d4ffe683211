#include <rung/graph/graphviz.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

namespace rung {
namespace {

// Graphviz gives a meaning to quotes, backslashes and entities. Control characters are shown as C escapes.
std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(
      absl::Utf8SafeCEscape(text),
      {{"\\\"", "\\\""}, {"\\'", "'"}, {"\\\\", "\\\\"}, {"\\", "\\\\"}, {"&", "&amp;"}});
}

class Drawing {
 public:
  // `storage` is as in a schedule, or empty.
  Drawing(const Graph& graph, std::vector<int> storage)
      : graph_(graph), storage_(std::move(storage)), box_of_(graph.nodes.size(), -1) {}

  void AddBox(const std::vector<int>& layers, const std::vector<int>& inputs) {
    absl::StrAppend(&text_, "  n", layers.back(), " [label=\"");
    for (const int layer : layers) {
      const Node& node = graph_.nodes[layer];
      absl::StrAppend(&text_, Escaped(node.name), ": ", Escaped(node.constant ? "Constant" : node.kind),
                      "\\l");
      box_of_[layer] = layers.back();
    }
    text_ += "\"];\n";
    for (const int input : inputs) AddEdge(input, absl::StrCat("n", layers.back()));
  }

  std::string Finish() {
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      absl::StrAppend(&text_, "  output", i, " [shape=ellipse];\n");
      AddEdge(graph_.outputs[i], absl::StrCat("output", i));
    }
    return text_ + "}\n";
  }

 private:
  void AddEdge(int from, const std::string& to) {
    const int box = box_of_[storage_.empty() ? from : storage_[from]];
    if (box >= 0)
      absl::StrAppend(&text_, "  n", box, " -> ", to, " [label=\"", graph_.nodes[from].def.ToString(),
                      "\"];\n");
  }

  const Graph& graph_;
  std::vector<int> storage_;
  std::vector<int> box_of_;
  std::string text_ = "digraph rung {\n  node [shape=box];\n";
};

}  // namespace

std::string Graphviz(const Graph& graph) {
  Drawing drawing(graph, {});
  for (int index = 0; index < std::ssize(graph.nodes); ++index)
    drawing.AddBox({index}, graph.nodes[index].inputs);
  return drawing.Finish();
}

std::string Graphviz(const Graph& graph, const Schedule& schedule) {
  Drawing drawing(graph, schedule.storage);
  for (const int input : graph.inputs) drawing.AddBox({input}, {});
  for (const Step& step : schedule.steps) drawing.AddBox(step.layers, step.inputs);
  return drawing.Finish();
}

}  // namespace rung
