#pragma once

#include <rung/codegen/kernel.h>
#include <rung/gpu/plan.h>

#include <string>

namespace rung {

// An operand of a matrix product, as its kernel reads it. A line is a row of the left operand or a column of
// the right one, and a word holds `per_word` of its elements. Lines stand in panels, interleaved word by
// word, so that one step along K for a whole panel is adjacent memory. Elements past K are zero. After the
// panels come `facts` arrays with a word for each line.
struct PackedMatrix {
  // The kernel takes this many words of each column at a step.
  static constexpr int kStepWords = 4;

  int64_t BytesPerLine() const { return 4 * (words_per_line + facts); }

  // A matrix of this form in the plan's scratch. `count` is a multiple of `panel`.
  PackedMatrix WithLines(int64_t count, Plan& plan) const {
    PackedMatrix matrix = *this;
    matrix.lines = count;
    matrix.buffer = plan.AddScratch(count * BytesPerLine());
    return matrix;
  }

  U32 WordsPerLine(Kernel& k) const { return k.Size(name + "_words", words_per_line); }
  U32 Lines(Kernel& k) const { return k.Size(name + "_lines", lines); }
  U32 WordAt(Kernel& k, U32 line, U32 word) const {
    return (line / panel * WordsPerLine(k) + word) * panel + (line & (panel - 1));
  }
  int64_t WordAt(int64_t line, int64_t word) const {
    return (line / panel * words_per_line + word) * panel + line % panel;
  }
  U32 FactAt(Kernel& k, U32 line, U32 fact) const { return Lines(k) * (WordsPerLine(k) + fact) + line; }

  std::string name;
  int per_word = 1;
  int panel = 1;
  int64_t words_per_line = 0;
  int64_t facts = 0;
  int64_t lines = 0;
  BufferRef buffer;
};

}  // namespace rung
