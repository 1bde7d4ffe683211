#include <rung/tasks/convolution_kernel.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/product_kernel.h>
#include <rung/tasks/product_launch.h>
#include <rung/tasks/product_operands.h>
#include <rung/tasks/sum_tile.h>
#include <rung/tasks/window_kernel.h>

#include <numeric>

namespace rung {
namespace {

// The product reads the image where it lies: a tap of a pixel is a stretch of adjacent channels.
class ConvolutionKernel final : public WindowKernel {
 public:
  ConvolutionKernel(const ConvolutionSpec& spec, const DeviceInfo& device, const Launch& launch)
      : WindowKernel("convolution", spec, device, launch),
        tile_(k_, launch, spec.pixels(), filters_.lines(), spec.sums_floats()) {}

 private:
  int64_t Build() override {
    return tile_.Build({.alone = [&] { Accumulate(); },
                        .is_wanted = [&](U32 line) { return filters_.IsWanted(line); },
                        .finish = [&](U32 pixel, U32 line, U32 sum) { Finish(pixel, line, sum); }});
  }

  // What a tap meets for one row of the tile: a pixel's first word, and whether that is no padding.
  struct Cell {
    U32 start;
    std::optional<Bool> is_inside;
  };

  bool IsPadded() const {
    const auto leaves = [&](const WindowAxis& axis, int dim) {
      return axis.before > 0 ||
             (axis.count - 1) * axis.stride + (spec_.weights.shape[dim] - 1) * axis.dilation >=
                 spec_.image.shape[dim];
    };
    return leaves(attr_.rows, 1) || leaves(attr_.columns, 2);
  }

  // Gives `count` taps at once where they are adjacent in the image.
  void ForEachTap(const std::function<void(U32 tap, U32 count, const std::vector<Cell>&)>& body) {
    const Shape& image = spec_.image.shape;
    const int rows = launch_.tile.rows;
    const auto pixel_of = [&](int r) { return Min(tile_.row() + r, k_.Size("rows", spec_.pixels()) - 1); };
    const U32 pixel_words = k_.Size("pixel_words", spec_.channels() / per_word_);
    std::vector<Cell> cells(rows);
    if (spec_.taps() == 1 && !IsPadded() && attr_.rows.count == image[1] && attr_.columns.count == image[2]) {
      for (int r = 0; r < rows; ++r) cells[r] = {pixel_of(r) * pixel_words};
      return body(k_.Constant(U32(0)), 1, cells);
    }

    const U32 height = k_.Size("height", image[1]);
    const U32 width = k_.Size("width", image[2]);
    const Divisor across(k_, "output_width", attr_.columns.count);
    std::vector<Corner> corners(rows);
    for (int r = 0; r < rows; ++r) {
      const U32 pixel = pixel_of(r);
      corners[r] = CornerOf(across.Quotient(pixel), across.Remainder(pixel));
    }
    const U32 filter_width = k_.Size("filter_width", spec_.weights.shape[2]);
    const U32 filter_height = k_.Size("filter_height", spec_.weights.shape[1]);
    const U32 dilation_y = k_.Size("dilation_y", attr_.rows.dilation);
    const auto start_of = [&](const Corner& corner, U32 y, U32 x) {
      return ((corner.first_row + corner.y) * width + corner.x) * pixel_words + (y * width + x) * pixel_words;
    };
    const auto one_by_one = [&] {
      k_.For(0, filter_height, 1, [&](U32 i) {
        k_.For(0, filter_width, 1, [&](U32 j) {
          const U32 y = i * dilation_y;
          const U32 x = j * k_.Size("dilation_x", attr_.columns.dilation);
          for (int r = 0; r < rows; ++r) {
            const Bool is_inside = corners[r].x + x < Select(corners[r].y + y < height, width, 0);
            cells[r] = {Select(is_inside, start_of(corners[r], y, x), 0), is_inside};
          }
          body(i * filter_width + j, 1, cells);
        });
      });
    };
    if (launch_.cooperative || spec_.groups() > 1) return one_by_one();

    // Most windows meet no padding, and a CPU can afford to tell them apart.
    const auto room = [&](const char* name, int dim, const WindowAxis& axis) {
      const int64_t places = image[dim] - (spec_.weights.shape[dim] - 1) * axis.dilation;
      return k_.Size(name, attr_.columns.dilation == 1 ? std::max<int64_t>(places, 0) : 0);
    };
    U32 lowest = corners[0].y;
    U32 rightmost = corners[0].x;
    for (const Corner& corner : corners) {
      lowest = Max(lowest, corner.y);
      rightmost = Max(rightmost, corner.x);
    }
    const auto row_by_row = [&] {
      k_.For(0, filter_height, 1, [&](U32 i) {
        for (int r = 0; r < rows; ++r) cells[r] = {start_of(corners[r], i * dilation_y, 0)};
        body(i * filter_width, filter_width, cells);
      });
    };
    k_.If(lowest < room("room_y", 1, attr_.rows) && rightmost < room("room_x", 2, attr_.columns), row_by_row,
          one_by_one);
  }

  void Accumulate() {
    const int rows = launch_.tile.rows;
    const int64_t tap_words = spec_.weights.shape[3] / per_word_;
    // A CPU broadcasts a word as it loads it. A GPU takes 16 bytes at once if it can.
    const int step = launch_.cooperative ? static_cast<int>(std::gcd<int64_t>(tap_words, 4)) : 1;
    const U32 words = k_.Size("tap_words", tap_words);
    const U32 flip = FlipOf(filters_.input_shift());

    // All lanes of a row's operand and sum are equal. A CPU keeps them in one register.
    const int row_lanes = launch_.cooperative ? 1 : std::min(lanes_, RegisterLanes(k_.features()));
    const auto spread = [&](U32 own) {
      return own.lanes() == 1 ? own : Generate(lanes_ / row_lanes, [&](int) { return own; });
    };
    // A zero point of the weights is taken off through the sums of the rows.
    std::vector<Variable<int32_t>> row_sums;
    for (int r = 0; r < rows && filters_.needs_input_sums(); ++r)
      row_sums.push_back(k_.Declare(I32(0).Broadcast(row_lanes)));

    const U32 zeros = launch_.cooperative ? U32(0) : UnevenZeros(k_, row_lanes);
    ForEachTap([&](U32 tap, U32 count, const std::vector<Cell>& cells) {
      const bool has_padding = cells[0].is_inside.has_value();
      std::vector<U32> left_starts(rows);
      std::vector<U32> masks(rows);
      std::vector<U32> flips(rows, U32(flip));
      for (int r = 0; r < rows; ++r) {
        left_starts[r] =
            (spec_.groups() == 1 ? cells[r].start : cells[r].start + filters_.GroupOf(tile_.line()) * words) /
            step;
        if (has_padding) masks[r] = Select(*cells[r].is_inside, U32(~0u), 0) ^ zeros;
        if (has_padding) flips[r] = Select(*cells[r].is_inside, flip, Padding() ^ flip);
        flips[r] = k_.Constant(flips[r]) ^ zeros;
      }
      std::vector<U32> right_starts(tile_.vectors());
      for (int v = 0; v < tile_.vectors(); ++v)
        right_starts[v] = filters_.form().WordAt(k_, tile_.line() + v * lanes_, tap * words) / lanes_;
      k_.For(tile_.member(), words * count / step, launch_.tile.depth_split, [&](U32 at) {
        std::vector<U32> right(step * tile_.vectors());
        for (size_t i = 0; i < right.size(); ++i)
          right[i] = weights_.LoadAfter(right_starts[i / step] + i % step * (kWeightPanel / lanes_),
                                        at * (step * kWeightPanel / lanes_), lanes_);
        for (int r = 0; r < rows; ++r) {
          const U32 loaded = image_.LoadAfter(left_starts[r], at, step);
          for (int word = 0; word < step; ++word) {
            U32 left = has_padding ? loaded[word] & masks[r] : loaded[word];
            if (filters_.input_shift() != 0 || (has_padding && !spec_.sums_floats())) left = left ^ flips[r];
            for (int v = 0; v < tile_.vectors(); ++v)
              tile_.sum(r, v).Set(MultiplyAdd(spread(left), right[v * step + word], tile_.sum(r, v).Get()));
            if (!row_sums.empty()) row_sums[r].Set(Dot(left, k_.Constant(U32(kEachByte)), row_sums[r].Get()));
          }
        }
      });
    });
    for (int r = 0; r < std::ssize(row_sums); ++r) {
      const U32 excess = Bitcast<U32>(row_sums[r].Get()) *
                         Bitcast<U32>(k_.Uniform("weight_zero_point", filters_.zero_point()));
      for (int v = 0; v < tile_.vectors(); ++v) tile_.sum(r, v).Set(tile_.sum(r, v).Get() - excess);
    }
  }

  SumTile tile_;
};

}  // namespace

std::vector<Launch> ConvolutionLaunches(const ConvolutionSpec& spec, const DeviceInfo& device) {
  const int per_word = ElementsPerWord(spec.image.type);
  return WindowLaunches(device,
                        {spec.pixels(), spec.attr.is_depthwise ? 0 : spec.weights.shape[3] / per_word,
                         spec.filters() / spec.groups()},
                        spec.sums_floats(), spec.taps() * spec.groups());
}

absl::Status PlanConvolution(const ConvolutionSpec& spec, const Expression* epilogue, const TensorDef& output,
                             const DeviceInfo& device, Launch launch, Plan& plan) {
  if (output.shape.elements() == 0) return absl::OkStatus();
  launch = FitToColumns(launch, output.type, spec.filters() / spec.groups());
  return ConvolutionKernel(spec, device, launch).AddTo(plan, epilogue, output);
}

}  // namespace rung
