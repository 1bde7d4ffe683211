#pragma once

#include <rung/codegen/kernel.h>
#include <rung/gpu/plan.h>

namespace rung {

// An operand of the integer product, as its kernel reads it. A line is a row of the left operand or a column
// of the right one, and a word holds four of its elements. Lines stand in panels, interleaved word by word,
// so that one step along K for a whole panel is adjacent memory. After the panels come kFacts arrays with a
// word for each line. Elements past K are zero.
struct PackedMatrix {
  static constexpr int kFacts = 3;
  // The kernel takes this many words of each line at a step.
  static constexpr int kStepWords = 4;

  static int64_t WordsPerLine(int64_t depth) { return RoundUp(CeilDiv(depth, 4), kStepWords); }
  static int64_t BytesPerLine(int64_t depth) { return 4 * (WordsPerLine(depth) + kFacts); }

  // `lines` is a multiple of `panel`.
  static PackedMatrix Add(Plan& plan, int64_t lines, int64_t depth, int panel) {
    return {plan.AddScratch(lines * BytesPerLine(depth)), lines, WordsPerLine(depth), panel};
  }

  U32 WordsPerLine(Kernel& k) const { return k.Size("words_per_line", words_per_line); }
  U32 Lines(Kernel& k, const std::string& name) const { return k.Size(name + "_lines", lines); }
  U32 WordAt(Kernel& k, U32 line, U32 word) const {
    return (line / panel * WordsPerLine(k) + word) * panel + (line & (panel - 1));
  }
  U32 FactAt(Kernel& k, const std::string& name, U32 line, int fact) const {
    return Lines(k, name) * (WordsPerLine(k) + fact) + line;
  }

  BufferRef buffer;
  int64_t lines = 0;
  int64_t words_per_line = 0;
  int panel = 1;
};

}  // namespace rung
