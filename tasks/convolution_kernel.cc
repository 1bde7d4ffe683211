#include <rung/tasks/convolution_kernel.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/evaluator.h>
#include <rung/tasks/filter_layout.h>
#include <rung/tasks/product_kernel.h>
#include <rung/tasks/product_launch.h>
#include <rung/tasks/product_operands.h>
#include <rung/tasks/sum_tile.h>

#include <map>
#include <numeric>

namespace rung {
namespace {

constexpr int64_t kMostUnrolledTaps = 7;

// The product reads the image where it lies: a tap of a pixel is a stretch of adjacent channels.
class ConvolutionKernel {
 public:
  ConvolutionKernel(const ConvolutionSpec& spec, const DeviceInfo& device, const Launch& launch)
      : spec_(spec),
        attr_(spec.attr),
        launch_(launch),
        per_word_(ElementsPerWord(spec.image.type)),
        filters_(spec, device.target, launch),
        padded_width_(RoundUp(attr_.columns.count, attr_.is_depthwise ? launch.tile.rows : 1)),
        k_(attr_.is_depthwise ? "depthwise_convolution" : "convolution", device.target, launch.group_size),
        tile_(k_, launch, spec.pixels() / attr_.columns.count * padded_width_, filters_.lines(),
              spec.sums_floats(), attr_.is_depthwise),
        lanes_(tile_.lanes()),
        alignment_(static_cast<int>(std::gcd<int64_t>(filters_.group_filters(), lanes_))),
        image_(k_.Input("image")),
        weights_(k_.Input("weights")),
        bias_(k_.Input("bias")),
        output_(k_.Output("output")) {}

  absl::Status AddTo(Plan& plan, const Expression* epilogue, const TensorDef& output) {
    RUNG_ASSIGN_OR_RETURN(const BufferRef weights, filters_.PlanWeights(plan));
    const BufferRef bias = filters_.PlanBias(plan);
    std::vector<BufferRef> bindings = {BufferRef::Input(0, spec_.image), weights, bias,
                                       BufferRef::Output(0, output)};
    std::optional<Evaluator> evaluator;
    if (epilogue)
      evaluator.emplace(k_, *epilogue, Evaluator::Setting{.branches = !launch_.cooperative, .own_inputs = 3},
                        plan, bindings);
    SumTile::Stages stages = {
        .alone = [&] { attr_.is_depthwise ? AccumulateDepthwise() : Accumulate(); },
        .is_wanted = [&](U32 line) { return filters_.IsWanted(line); },
        .finish = [&](U32 row, U32 line, U32 sum) { Finish(row, line, sum, evaluator, output.type); }};
    if (attr_.is_depthwise)
      stages.end_of_rows = [&] {
        return tile_.row() - PlaceOf(tile_.row()).second + k_.Size("output_width", attr_.columns.count);
      };
    const int64_t invocations = tile_.Build(stages);
    return plan.AddStep(k_, std::move(bindings), invocations);
  }

 private:
  // Where a window starts, and the first row of its image. Coordinates before the image wrap, and so lie past
  // it.
  struct Corner {
    U32 first_row;
    U32 y;
    U32 x;
  };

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

  // `output_row` counts through the batch.
  Corner CornerOf(U32 output_row, U32 output_column) {
    const Divisor down(k_, "output_height", attr_.rows.count);
    const U32 batch = down.Quotient(output_row);
    return {
        batch * k_.Size("height", spec_.image.shape[1]),
        (output_row - batch * down.value()) * k_.Size("stride_y", attr_.rows.stride) -
            k_.Size("above", attr_.rows.before),
        output_column * k_.Size("stride_x", attr_.columns.stride) - k_.Size("left", attr_.columns.before)};
  }

  // What a word of padding holds.
  U32 Padding() {
    return k_.Uniform("padding", spec_.sums_floats() ? 0 : (attr_.input_zero_point & 0xff) * kEachByte);
  }

  U32 MultiplyAdd(U32 x, U32 weight, U32 sum) const {
    if (spec_.sums_floats())
      return Bitcast<U32>(MultiplyAddApproximate(Bitcast<F32>(weight), Bitcast<F32>(x), Bitcast<F32>(sum)));
    return !filters_.uses_dot() ? sum + x * weight : Bitcast<U32>(Dot(x, weight, Bitcast<I32>(sum)));
  }

  void Accumulate() {
    const int rows = launch_.tile.rows;
    const int64_t tap_words = filters_.form().words_per_line / spec_.taps();
    // A CPU broadcasts a word as it loads it. A GPU takes 16 bytes at once if it can.
    const int step = launch_.cooperative ? static_cast<int>(std::gcd<int64_t>(tap_words, 4)) : 1;
    const U32 words = k_.Size("tap_words", tap_words);
    const U32 flip = FlipOf(filters_.input_shift());
    // A zero point of the weights is taken off through the sums of the rows.
    const int32_t weight_zero_point = attr_.weight_zero_point + filters_.weight_shift();
    std::vector<Variable<int32_t>> row_sums;
    for (int r = 0; r < rows && (weight_zero_point != 0 || filters_.weight_shift() != 0); ++r)
      row_sums.push_back(k_.Declare(I32(0).Broadcast(launch_.cooperative ? 1 : lanes_)));

    const U32 zeros = launch_.cooperative ? U32(0) : UnevenZeros(k_, lanes_);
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
              tile_.sum(r, v).Set(MultiplyAdd(left, right[v * step + word], tile_.sum(r, v).Get()));
            if (!row_sums.empty()) row_sums[r].Set(Dot(left, k_.Constant(U32(kEachByte)), row_sums[r].Get()));
          }
        }
      });
    });
    for (int r = 0; r < std::ssize(row_sums); ++r) {
      const U32 excess =
          Bitcast<U32>(row_sums[r].Get()) * Bitcast<U32>(k_.Uniform("weight_zero_point", weight_zero_point));
      for (int v = 0; v < tile_.vectors(); ++v) tile_.sum(r, v).Set(tile_.sum(r, v).Get() - excess);
    }
  }

  // The rows of the image that meet one word of a depthwise filter. What is padding has no bit in `mask`.
  struct Band {
    std::vector<U32> first_words;
    U32 mask;
  };

  Band BandOf(const Corner& corner, U32 index) {
    const U32 height = k_.Size("height", spec_.image.shape[1]);
    const U32 row_words =
        k_.Size("width", spec_.image.shape[2]) * k_.Size("pixel_words", spec_.channels() / per_word_);
    Band band = {.mask = k_.Constant(U32(0))};
    for (int i = 0; i < filters_.band(); ++i) {
      const U32 y = corner.y + (index * filters_.band() + i) * k_.Size("dilation_y", attr_.rows.dilation);
      band.first_words.push_back((corner.first_row + Min(y, height - 1)) * row_words);
      band.mask = band.mask | Select(y < height, U32(filters_.uses_dot() ? 0xffu << 8 * i : ~0u), 0);
    }
    return band;
  }

  // The operand for each channel of a column of the band: a number, or for Dot its rows' bytes.
  U32 LoadCell(const Band& band, U32 x, U32 channel) {
    const U32 width = k_.Size("width", spec_.image.shape[2]);
    const U32 offset =
        Min(x, width - 1) * k_.Size("pixel_words", spec_.channels() / per_word_) + channel / per_word_;
    const int words = lanes_ / per_word_;
    const auto load = [&](U32 first_word) {
      if (StoresBytes(k_.features())) return image_.LoadBytes(offset * 4, words, first_word);
      return LoadWords(image_, DataType::kInt32, {first_word + offset, words, Alignment() / per_word_});
    };
    if (!filters_.uses_dot()) {
      const U32 cell = Select(x < (width & band.mask), load(band.first_words[0]), Padding());
      return spec_.sums_floats() ? cell : Bitcast<U32>(I32(ToElements(cell, spec_.image.type)));
    }
    U32 cell = UnpackUnsigned(load(band.first_words[0]), 8);
    for (int i = 1; i < filters_.band(); ++i)
      cell = cell | UnpackUnsigned(load(band.first_words[i]), 8) << 8 * i;
    const U32 mask = Select(x < width, band.mask, 0);
    return (cell & mask) ^ ((Padding() & (mask ^ ~0u)) ^ FlipOf(filters_.input_shift()));
  }

  // A tile's pixels are neighbours in one row of the output, so the taps along it share what they load.
  void AccumulateDepthwise() {
    const int64_t filter_width = spec_.weights.shape[2];
    const int unrolled = filter_width <= kMostUnrolledTaps ? static_cast<int>(filter_width) : 1;
    const std::pair<U32, U32> place = PlaceOf(tile_.row());
    const Corner corner = CornerOf(place.first, place.second);
    const bool has_excess =
        filters_.uses_dot() && (attr_.weight_zero_point != 0 || filters_.weight_shift() != 0);
    const U32 zero_points = k_.Uniform(
        "weight_zero_points", ((attr_.weight_zero_point + filters_.weight_shift()) & 0xff) * kEachByte);

    const auto add_taps = [&](U32 index, U32 first_tap) {
      const Band band = BandOf(corner, index);
      for (int v = 0; v < tile_.vectors(); ++v) {
        const U32 channel = filters_.ColumnOf(tile_.line() + v * lanes_);
        std::vector<U32> weights(unrolled);
        std::map<int64_t, std::vector<std::pair<int, int>>> meetings;
        for (int j = 0; j < unrolled; ++j) {
          const U32 first = (index * filter_width + first_tap + j) * k_.Size("filters", spec_.filters());
          weights[j] = LoadWords(weights_, DataType::kInt32, {first + channel, lanes_, Alignment()});
          for (int r = 0; r < launch_.tile.rows; ++r)
            meetings[r * attr_.columns.stride + j * attr_.columns.dilation].emplace_back(r, j);
        }
        for (const auto& [offset, pairs] : meetings) {
          const U32 cell = LoadCell(band, corner.x + first_tap * attr_.columns.dilation + offset, channel);
          const U32 excess = has_excess ? MultiplyAdd(cell, zero_points, k_.Constant(U32(0))) : U32();
          for (const auto& [r, j] : pairs) {
            const U32 sum = MultiplyAdd(cell, weights[j], tile_.sum(r, v).Get());
            tile_.sum(r, v).Set(has_excess ? sum - excess : sum);
          }
        }
      }
    };
    k_.For(0, k_.Size("bands", filters_.bands()), 1, [&](U32 index) {
      if (unrolled == filter_width) return add_taps(index, k_.Constant(U32(0)));
      k_.For(0, filter_width, 1, [&](U32 j) { add_taps(index, j); });
    });
  }

  // For a depthwise tile's row: the row of the output, counted through the batch, and the column.
  std::pair<U32, U32> PlaceOf(U32 row) {
    const Divisor across(k_, "padded_width", padded_width_);
    const U32 output_row = across.Quotient(tile_.row());
    return {output_row, row - output_row * across.value()};
  }

  // A CPU loads from anywhere, so there one program serves all counts of filters.
  int Alignment() const { return launch_.cooperative ? alignment_ : std::min(alignment_, per_word_); }

  void Finish(U32 row, U32 line, U32 sum, std::optional<Evaluator>& evaluator, DataType type) {
    if (attr_.is_depthwise) {
      const auto [output_row, x] = PlaceOf(row);
      row = output_row * k_.Size("output_width", attr_.columns.count) + x;
    }
    const U32 column = filters_.ColumnOf(line);
    const U32 bias = LoadWords(bias_, spec_.bias.type, {column, lanes_, Alignment()});
    U32 bits =
        spec_.sums_floats() ? Bitcast<U32>(Canonical(Bitcast<F32>(sum) + Bitcast<F32>(bias))) : sum + bias;
    const Positions at = {row * k_.Size("filters", spec_.filters()) + column,
                          lanes_,
                          Alignment(),
                          {{spec_.filters(), row, column}}};
    if (evaluator) bits = evaluator->Evaluate(at, bits)[0];
    StoreResults(output_, type, at, filters_.OverlapOf(line), bits);
  }

  const ConvolutionSpec& spec_;
  const ConvolutionAttributes& attr_;
  const Launch& launch_;
  int per_word_;
  FilterLayout filters_;
  int64_t padded_width_;
  Kernel k_;
  SumTile tile_;
  int lanes_;
  int alignment_;

  Memory image_;
  Memory weights_;
  Memory bias_;
  Memory output_;
};

}  // namespace

std::vector<Launch> ConvolutionLaunches(const ConvolutionSpec& spec, const DeviceInfo& device) {
  const int per_word = ElementsPerWord(spec.image.type);
  return WindowLaunches(device, {spec.pixels(), spec.attr.is_depthwise ? 0 : spec.weights.shape[3] / per_word,
                                 spec.filters() / spec.groups()});
}

absl::Status PlanConvolution(const ConvolutionSpec& spec, const Expression* epilogue, const TensorDef& output,
                             const DeviceInfo& device, Launch launch, Plan& plan) {
  if (output.shape.elements() == 0) return absl::OkStatus();
  if (spec.attr.is_depthwise) launch.tile.depth_split = 1;
  if (spec.attr.is_depthwise && spec.attr.columns.count < 3) launch.tile.rows = 1;
  launch = FitToColumns(launch, output.type, spec.filters() / spec.groups());
  return ConvolutionKernel(spec, device, launch).AddTo(plan, epilogue, output);
}

}  // namespace rung
