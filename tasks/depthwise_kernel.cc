#include <rung/codegen/dot.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/product_kernel.h>
#include <rung/tasks/sum_tile.h>
#include <rung/tasks/window_kernel.h>

#include <numeric>

namespace rung {
namespace {

constexpr int64_t kMostUnrolledTaps = 7;

// A walk takes one vector of channels along a row of the output. It loads each column of the image once, and
// adds it to the sums of all the pixels that it reaches. Under a dilated filter it takes every so many
// pixels, which share columns.
class DepthwiseKernel final : public WindowKernel {
 public:
  DepthwiseKernel(const ConvolutionSpec& spec, const DeviceInfo& device, const Launch& launch)
      : WindowKernel("depthwise_convolution", spec, device, launch),
        taps_(spec.weights.shape[2]),
        slides_(std::max(taps_, filters_.bands()) <= kMostUnrolledTaps),
        pace_(attr_.columns.dilation / std::gcd(attr_.columns.dilation, attr_.columns.stride)),
        shift_(std::min(pace_ * attr_.columns.stride / attr_.columns.dilation, taps_)) {}

 private:
  // The rows of the image that meet one word of the filter. What is padding has no bit in `mask`.
  struct Band {
    std::vector<U32> first_words;
    U32 mask;
    // The image's width if no row is padding, else 0.
    U32 whole_width;
  };

  int64_t Build() override {
    const int64_t vectors = CeilDiv(spec_.filters(), lanes_);
    const int64_t width = attr_.columns.count;
    // A CPU's walk is long, and its invocation takes several.
    const int64_t length = launch_.cooperative ? launch_.tile.rows : slides_ ? 128 : 1;
    const int64_t phases = std::min(pace_, width);
    const int64_t walks_in_row = CeilDiv(width, length * pace_) * phases;
    const int64_t walks = spec_.pixels() / width * walks_in_row * vectors;
    const auto walk = [&](U32 index) {
      const auto take = [&](const char* name, int64_t count) {
        const Divisor divisor(k_, name, count);
        return divisor.Remainder(std::exchange(index, divisor.Quotient(index)));
      };
      const U32 line = take("vectors", vectors) * lanes_;
      const U32 place = take("walks_in_row", walks_in_row);
      const U32 pace = k_.Size("pace", pace_);
      const U32 segment = pace_ == 1 ? place : Divisor(k_, "phases", phases).Quotient(place);
      const U32 first = pace_ == 1 ? place * length
                                   : segment * length * pace + Divisor(k_, "phases", phases).Remainder(place);
      const U32 left = k_.Size("output_width", width) - first;
      k_.If(first < k_.Size("output_width", width), [&] {
        Walk(index, first, line,
             Min(pace_ == 1 ? left : Divisor(k_, "pace", pace_).Quotient(left - 1) + 1, length));
      });
    };
    if (launch_.cooperative) {
      k_.If(k_.GlobalIndex() < k_.Size("walks", walks), [&] { walk(k_.GlobalIndex()); });
      return walks;
    }
    return ForStretch(k_, launch_, walks, slides_ ? 16 * launch_.repeats : 1, walk);
  }

  void Walk(U32 output_row, U32 first_column, U32 line, U32 length) {
    const Corner corner = CornerOf(output_row, first_column);
    const U32 channel = filters_.ColumnOf(line);
    const U32 first_pixel = output_row * k_.Size("output_width", attr_.columns.count) + first_column;
    const U32 dilation = k_.Size("dilation_x", attr_.columns.dilation);
    const U32 advance = k_.Uniform("advance", static_cast<uint32_t>(pace_ * attr_.columns.stride));
    const auto for_each_pixel = [&](const std::function<U32(U32 x)>& sum_at) {
      const auto pixel = [&](U32 i) { return first_pixel + i * k_.Size("pace", pace_); };
      if (!launch_.cooperative)
        return k_.ForAtLeastOnce(0, length,
                                 [&](U32 i) { Finish(pixel(i), line, sum_at(corner.x + i * advance)); });
      // A GPU starts all loads before it stores.
      std::vector<U32> sums(launch_.tile.rows);
      for (int i = 0; i < launch_.tile.rows; ++i) sums[i] = sum_at(corner.x + i * advance);
      for (int i = 0; i < launch_.tile.rows; ++i) k_.If(i < length, [&] { Finish(pixel(i), line, sums[i]); });
    };
    if (!slides_) return for_each_pixel([&](U32 x) { return SumInLoops(corner, x, channel); });

    std::vector<Band> bands;
    std::vector<U32> weights;
    for (int b = 0; b < filters_.bands(); ++b) {
      bands.push_back(BandOf(corner, k_.Constant(U32(b))));
      for (int j = 0; j < taps_; ++j)
        weights.push_back(LoadWeights(k_.Constant(U32(b * taps_ + j)), channel));
    }
    // sums[m] is of the pixel m steps on. Each step adds the last `shift_` columns of the first pixel's
    // window.
    const int open = static_cast<int>(CeilDiv(taps_, shift_));
    std::vector<Variable<uint32_t>> sums;
    for (int m = 0; m + 1 < open; ++m) sums.push_back(k_.Declare(U32(0).Broadcast(lanes_)));
    const auto step = [&](U32 x, int first_wanted) {
      std::vector<U32> next(open, k_.Constant(U32(0).Broadcast(lanes_)));
      for (int m = 0; m + 1 < open; ++m) next[m] = sums[m].Get();
      for (int64_t tap = std::max(taps_ - shift_, first_wanted * shift_); tap < taps_; ++tap) {
        for (size_t b = 0; b < bands.size(); ++b) {
          const U32 cell = LoadCell(bands[b], x + dilation * tap, channel);
          const U32 excess = ExcessOf(cell);
          for (int m = first_wanted; m * shift_ <= tap; ++m)
            next[m] = Less(MultiplyAdd(cell, weights[b * taps_ + tap - m * shift_], next[m]), excess);
        }
      }
      for (int m = 0; m + 1 < open; ++m) sums[m].Set(next[m + 1]);
      return next[0];
    };
    for (int before = open - 1; before > 0; --before) step(corner.x - before * advance, before);
    for_each_pixel([&](U32 x) { return step(x, 0); });
  }

  U32 SumInLoops(const Corner& corner, U32 x, U32 channel) {
    const Variable<uint32_t> sum = k_.Declare(U32(0).Broadcast(lanes_));
    const U32 taps = k_.Size("filter_width", taps_);
    k_.For(0, k_.Size("bands", filters_.bands()), 1, [&](U32 index) {
      const Band band = BandOf(corner, index);
      k_.For(0, taps, 1, [&](U32 tap) {
        const U32 cell = LoadCell(band, x + tap * k_.Size("dilation_x", attr_.columns.dilation), channel);
        sum.Set(Less(MultiplyAdd(cell, LoadWeights(index * taps + tap, channel), sum.Get()), ExcessOf(cell)));
      });
    });
    return sum.Get();
  }

  // Dot takes the weights with their zero point, whose share is then taken off.
  U32 ExcessOf(U32 cell) {
    if (!filters_.needs_input_sums()) return {};
    return MultiplyAdd(cell, k_.Uniform("weight_zero_points", (filters_.zero_point() & 0xff) * kEachByte),
                       k_.Constant(U32(0)));
  }
  U32 Less(U32 sum, U32 excess) const { return filters_.needs_input_sums() ? sum - excess : sum; }

  U32 LoadWeights(U32 index, U32 channel) {
    return LoadWords(weights_, DataType::kInt32,
                     {index * k_.Size("filters", spec_.filters()) + channel, lanes_, alignment_});
  }

  U32 PixelWords() { return k_.Size("pixel_words", spec_.channels() / per_word_); }

  Band BandOf(const Corner& corner, U32 index) {
    const U32 height = k_.Size("height", spec_.image.shape[1]);
    const U32 row_words = k_.Size("width", spec_.image.shape[2]) * PixelWords();
    Band band = {.mask = k_.Constant(U32(0)), .whole_width = k_.Size("width", spec_.image.shape[2])};
    for (int i = 0; i < filters_.band(); ++i) {
      const U32 y = corner.y + (index * filters_.band() + i) * k_.Size("dilation_y", attr_.rows.dilation);
      band.first_words.push_back((corner.first_row + Min(y, height - 1)) * row_words);
      band.mask = band.mask | Select(y < height, U32(filters_.uses_dot() ? 0xffu << 8 * i : ~0u), 0);
      band.whole_width = Select(y < height, band.whole_width, 0);
    }
    return band;
  }

  // The operand for each channel of a column of the band: a number, or for Dot its rows' bytes.
  U32 LoadCell(const Band& band, U32 x, U32 channel) {
    const U32 width = k_.Size("width", spec_.image.shape[2]);
    const U32 offset = Min(x, width - 1) * PixelWords() + channel / per_word_;
    const int words = lanes_ / per_word_;
    const auto load = [&](U32 first_word) {
      if (per_word_ == 4 && StoresBytes(k_.features()))
        return image_.LoadBytes(offset * 4, words, first_word);
      return LoadWords(image_, DataType::kInt32, {first_word + offset, words, alignment_ / per_word_});
    };
    U32 cell = load(band.first_words[0]);
    if (filters_.uses_dot()) {
      cell = UnpackUnsigned(cell, 8);
      for (int i = 1; i < filters_.band(); ++i)
        cell = cell | UnpackUnsigned(load(band.first_words[i]), 8) << 8 * i;
    }
    const auto padded = [&] {
      const U32 mask = Select(x < width, band.mask, 0);
      return (cell & mask) | (Padding() & (mask ^ ~0u));
    };
    if (launch_.cooperative) return OperandOf(padded());
    // Most cells meet no padding, and a CPU can afford to tell them apart.
    const Variable<uint32_t> result = k_.Declare(cell);
    k_.If(x >= band.whole_width, [&] { result.Set(padded()); });
    return OperandOf(result.Get());
  }

  U32 OperandOf(U32 cell) const {
    if (filters_.uses_dot()) return cell ^ FlipOf(filters_.input_shift());
    return spec_.sums_floats() ? cell : Bitcast<U32>(I32(ToElements(cell, spec_.image.type)));
  }

  int64_t taps_;
  // Otherwise the filter is too large to unroll, and each pixel is summed on its own.
  bool slides_;
  // From one pixel of a walk to the next: how many pixels, and by how many taps the filter moves.
  int64_t pace_;
  int64_t shift_;
};

}  // namespace

absl::Status PlanDepthwise(const ConvolutionSpec& spec, const Expression* epilogue, const TensorDef& output,
                           const DeviceInfo& device, Launch launch, Plan& plan) {
  if (output.shape.elements() == 0) return absl::OkStatus();
  launch = FitToColumns(launch, output.type, spec.filters());
  // Loops over a large filter must stay within kMostTurns.
  if (spec.attr.columns.count < 3 || spec.taps() > kMostTurns / 64) launch.tile.rows = 1;
  return DepthwiseKernel(spec, device, launch).AddTo(plan, epilogue, output);
}

}  // namespace rung
