#pragma once

#include <rung/codegen/dot.h>
#include <rung/tasks/convolution_kernel.h>
#include <rung/tasks/packed_matrix.h>

namespace rung {

// How a convolution's filters stand as the lines of a product. Each group's are padded to whole tiles. Where
// they are not whole vectors, the last vector moves back to overlap the one before it, so that no lane is
// ever outside a tensor.
class FilterLayout {
 public:
  FilterLayout(const ConvolutionSpec& spec, const Target& target, const Launch& launch);

  int64_t lines() const { return spec_.groups() * group_lines_; }
  int64_t group_filters() const { return group_filters_; }
  const PackedMatrix& form() const { return form_; }

  // What takes stored inputs to the bytes that Dot wants.
  int32_t input_shift() const { return input_shift_; }

  // The weights' zero point as they are stored, and whether Dot meets one. It is taken off either by DotLess,
  // or afterwards, through sums of the inputs.
  int32_t zero_point() const { return spec_.attr.weight_zero_point + weight_shift_; }
  bool has_zero_point() const {
    return uses_dot_ && (spec_.attr.weight_zero_point != 0 || weight_shift_ != 0);
  }
  bool needs_input_sums() const { return has_zero_point() && !DotWidens(target_.features); }

  // A depthwise filter has a word for each channel, column and band of rows. Only Dot takes several rows at
  // once.
  bool uses_dot() const { return uses_dot_; }
  int band() const { return band_; }
  int64_t bands() const { return CeilDiv(spec_.weights.shape[1], band_); }

  // For the vector from `line`: its group; whether it holds filters; the filter of its first lane; and how
  // many of its lanes the vector before it has too.
  U32 GroupOf(U32 line) const;
  Bool IsWanted(U32 line) const;
  U32 ColumnOf(U32 line) const;
  U32 OverlapOf(U32 line) const;

  // Constants are packed by the host, and the rest on each run. Depthwise floats stay as they are.
  absl::StatusOr<BufferRef> PlanWeights(Plan& plan) const;
  // Padding is read as the input's zero point, so that point's share of a sum is the same at every pixel, and
  // is part of this.
  BufferRef PlanBias(Plan& plan) const;

 private:
  U32 WithinGroup(U32 line) const;

  std::vector<uint32_t> PackWeights() const;
  std::vector<uint32_t> PackBands() const;

  const ConvolutionSpec& spec_;
  const Target& target_;
  int lanes_;
  int64_t group_filters_;
  int64_t group_lines_;
  PackedMatrix form_;
  bool uses_dot_ = false;

  int band_ = 1;
  int32_t input_shift_ = 0;
  int32_t weight_shift_ = 0;
};

}  // namespace rung
