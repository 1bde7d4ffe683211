#include <rung/litert/convolving.h>
#include <rung/litert/layers.h>

namespace rung::litert {
namespace {

absl::Status CheckImageAndFilter(const Tensor& image, const Tensor& filter) {
  RUNG_RETURN_IF_ERROR(CheckRank("the input", image, 4, 4));
  RUNG_RETURN_IF_ERROR(CheckRank("the filter", filter, 4, 4));
  return image.shape.elements() > 0 && filter.shape.elements() > 0 ? absl::OkStatus()
                                                                   : Invalid("an input has no elements");
}

absl::Status LowerConvolution(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckImageAndFilter(node.input(0), node.input(1)));
  const Shape& image = node.input(0).shape;
  const Shape& filter = node.input(1).shape;
  const Options& options = node.options();
  const bool is_depthwise = node.code() == BuiltinCode::kDepthwiseConv2D;
  const bool fits = is_depthwise ? filter[0] == 1 && filter[3] % image[3] == 0
                                 : image[3] % filter[3] == 0 && filter[0] % (image[3] / filter[3]) == 0;
  if (!fits) return Invalid("the filter ", filter.ToString(), " does not fit the input ", image.ToString());
  RUNG_ASSIGN_OR_RETURN(const WindowPlacement rows, PlaceWindow(options.padding, image[1], filter[1],
                                                                options.stride_h, options.dilation_h));
  RUNG_ASSIGN_OR_RETURN(const WindowPlacement columns, PlaceWindow(options.padding, image[2], filter[2],
                                                                   options.stride_w, options.dilation_w));
  const std::vector<float>& scales = node.input(1).quantization.scales;
  return node.SetResult(Convolve(
      node, {.image_dims = DimsOf(image),
             .weight_dims = DimsOf(filter),
             .scale_axis = is_depthwise ? 3 : 0,
             .attr = {{options.stride_h, options.dilation_h, rows.before, rows.count},
                      {options.stride_w, options.dilation_w, columns.before, columns.count},
                      is_depthwise},
             .stretches = image[0],
             .is_asymmetric =
                 is_depthwise || std::ranges::adjacent_find(scales, std::not_equal_to()) != scales.end()}));
}

absl::Status LowerFullyConnected(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckRank("the weights", node.input(1), 2, 2));
  if (node.options().shuffled_weights) return Invalid("the weights are shuffled");
  const Shape& weights = node.input(1).shape;
  const int64_t elements = node.input(0).shape.elements();
  if (weights.elements() == 0 || elements == 0 || elements % weights[1] != 0)
    return Invalid("the weights ", weights.ToString(), " do not fit the input ",
                   node.input(0).shape.ToString());
  const int64_t rows = elements / weights[1];
  const LayerOr result = Convolve(node, {.image_dims = {1, 1, rows, weights[1]},
                                         .weight_dims = {weights[0], 1, 1, weights[1]},
                                         .attr = {.columns = {.count = rows}},
                                         .rounding = RescaleAttributes::Rounding::kFloat64,
                                         .stretches = rows,
                                         .is_asymmetric = node.options().asymmetric_quantize_inputs});
  std::vector<int64_t> dims = DimsOf(node.input(0).shape);
  if (!node.options().keep_dims || dims.empty()) dims = {rows, 0};
  dims.back() = weights[0];
  return node.SetResult(node.builder().Reshape(result, dims));
}

// Along one axis of a transposed convolution, the outputs at each remainder by the stride are a plain
// convolution with every stride-th tap, backwards.
struct Phases {
  int64_t TapOf(int64_t phase, int64_t position) const {
    const int64_t tap = phase + (taps - 1 - position) * stride;
    return tap < filter ? tap : -1;
  }

  int64_t filter;
  int64_t stride;
  int64_t taps;
  WindowAxis window;
  // The outputs to drop, once the phases are interleaved.
  int64_t skipped;
};

absl::StatusOr<Phases> PhasesOf(Padding padding, int64_t output, int64_t filter, int64_t stride) {
  RUNG_ASSIGN_OR_RETURN(const WindowPlacement forward, PlaceWindow(padding, output, filter, stride));
  const int64_t taps = CeilDiv(filter, stride);
  const int64_t skipped = forward.before % stride;
  return Phases{filter,
                stride,
                taps,
                {.before = taps - 1 - forward.before / stride, .count = CeilDiv(output + skipped, stride)},
                skipped};
}

absl::Status LowerTransposeConvolution(const Node& node) {
  RUNG_RETURN_IF_ERROR(CheckImageAndFilter(node.input(2), node.input(1)));
  RUNG_RETURN_IF_ERROR(CheckType("the filter", node.input(1), {node.input(2).type}));
  RUNG_ASSIGN_OR_RETURN(const std::vector<int64_t> output, node.Integers(0));
  const Shape& image = node.input(2).shape;
  const Shape& filter = node.input(1).shape;
  if (output != DimsOf(node.output().shape) || output.size() != 4 || image[3] != filter[3])
    return Invalid("the filter ", filter.ToString(), " does not fit the input and the output");
  const Options& options = node.options();
  RUNG_ASSIGN_OR_RETURN(const Phases rows, PhasesOf(options.padding, output[1], filter[1], options.stride_h));
  RUNG_ASSIGN_OR_RETURN(const Phases columns,
                        PhasesOf(options.padding, output[2], filter[2], options.stride_w));
  if (rows.stride * columns.stride * filter[0] > 1 << 20)
    return OverLimit("the strides times the filters are over 2^20");
  const auto tap_of = [&](int64_t copy, int64_t row, int64_t column) {
    const int64_t y = rows.TapOf(copy / columns.stride, row);
    const int64_t x = columns.TapOf(copy % columns.stride, column);
    return y < 0 || x < 0 ? -1 : y * filter[2] + x;
  };
  const NetworkBuilder& b = node.builder();
  LayerOr x = Convolve(node, {.image = 2,
                              .bias = 3,
                              .image_dims = DimsOf(image),
                              .weight_dims = {filter[0], rows.taps, columns.taps, filter[3]},
                              .attr = {rows.window, columns.window},
                              .tap_of = tap_of,
                              .copies = rows.stride * columns.stride,
                              .own_taps = filter[1] * filter[2]});
  x = b.Transpose(b.Reshape(x, {0, 0, 0, rows.stride, -1}), {0, 1, 3, 2, 4});
  x = b.Reshape(x, {0, rows.window.count * rows.stride, -1, filter[0]});
  return node.SetResult(b.Slice(x, {0, rows.skipped, columns.skipped, 0},
                                {image[0], output[1], output[2], filter[0]}, {1, 1, 1, 1}));
}

}  // namespace

std::span<const Rule> ConvolutionRules() {
  static constexpr Rule kRules[] = {
      {BuiltinCode::kConv2D, LowerConvolution, 2, 1},
      {BuiltinCode::kDepthwiseConv2D, LowerConvolution, 2, 1},
      {BuiltinCode::kFullyConnected, LowerFullyConnected, 2, 1},
      {BuiltinCode::kTransposeConv, LowerTransposeConvolution, 3, 1},
  };
  return kRules;
}

}  // namespace rung::litert
