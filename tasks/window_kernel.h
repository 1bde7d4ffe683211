#pragma once

#include <rung/tasks/evaluator.h>
#include <rung/tasks/filter_layout.h>

namespace rung {

// What the kernels of plain and depthwise convolutions share: their buffers, padding and epilogue.
class WindowKernel {
 public:
  virtual ~WindowKernel() = default;

  // `epilogue` may be null.
  absl::Status AddTo(Plan& plan, const Expression* epilogue, const TensorDef& output);

 protected:
  // Where a window starts, and the first row of its image. Coordinates before the image wrap, and so lie past
  // it.
  struct Corner {
    U32 first_row;
    U32 y;
    U32 x;
  };

  WindowKernel(const char* name, const ConvolutionSpec& spec, const DeviceInfo& device, const Launch& launch);

  // Writes the kernel, and returns how many invocations it needs.
  virtual int64_t Build() = 0;

  // `output_row` counts through the batch.
  Corner CornerOf(U32 output_row, U32 output_column);
  // What a word of padding holds.
  U32 Padding();
  U32 MultiplyAdd(U32 x, U32 weight, U32 sum) const;
  // Adds the bias to a pixel's vector of sums from `line`, applies the epilogue, and stores.
  void Finish(U32 pixel, U32 line, U32 sum);

  const ConvolutionSpec& spec_;
  const ConvolutionAttributes& attr_;
  const Launch& launch_;
  int per_word_;
  int lanes_;
  FilterLayout filters_;
  // Of a vector's first filter.
  int alignment_;
  Kernel k_;
  Memory image_;
  Memory weights_;

 private:
  Memory bias_;
  Memory output_;
  DataType output_type_ = DataType::kInt32;
  std::optional<Evaluator> evaluator_;
};

}  // namespace rung
