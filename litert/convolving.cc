#include <rung/litert/convolving.h>

#include <rung/litert/dynamic_range.h>
#include <rung/litert/layers.h>

#include <cmath>
#include <cstring>

namespace rung::litert {
namespace {

using Dims = std::vector<int64_t>;

// Rearranged weights may be this many more than the node's own.
constexpr int64_t kMostAddedWeights = 1 << 24;

// An axis of `runs` equal runs, each of which is padded.
struct Runs {
  int64_t padded_size() const { return runs * padded; }
  // Where the element at a padded place came from, or -1.
  int64_t Origin(int64_t place) const {
    return place % padded < length ? place / padded * length + place % padded : -1;
  }

  int64_t runs;
  int64_t length;
  int64_t padded;
};

// Integer kernels take whole words of channels. Added channels meet weights of zero, and added filters are
// cut off again, or passed on to a convolution that would add them anyway.
class Convolver {
 public:
  Convolver(const Node& node, const ConvolutionPlan& plan)
      : node_(node),
        b_(node.builder()),
        plan_(plan),
        image_(node.input(plan.image)),
        weights_(node.input(plan.weights)),
        is_depthwise_(plan.attr.is_depthwise),
        own_filters_(plan.weight_dims[is_depthwise_ ? 3 : 0]) {
    const int64_t word = IsByte(weights_.type) ? 4 : 1;
    const int64_t depth = plan.weight_dims[3];
    const int64_t groups = is_depthwise_ ? 1 : plan.image_dims[3] / depth;
    channels_ = {groups, depth, RoundUp(depth, word)};
    filters_ = {groups * plan.copies, own_filters_ / groups, RoundUp(own_filters_ / groups, word)};
  }

  LayerOr Run() const {
    const bool is_float = image_.type == ElementType::kFloat32;
    RUNG_RETURN_IF_ERROR(
        CheckType("the input", image_, {ElementType::kFloat32, ElementType::kInt8, ElementType::kUint8}));
    RUNG_RETURN_IF_ERROR(CheckType("the output", node_.output(), {image_.type}));
    RUNG_RETURN_IF_ERROR(is_float
                             ? CheckType("the filter", weights_, {ElementType::kFloat32, ElementType::kInt8})
                             : CheckType("the filter", weights_, {image_.type}));
    if (node_.has_input(plan_.bias)) {
      const Tensor& bias = node_.input(plan_.bias);
      RUNG_RETURN_IF_ERROR(
          CheckType("the bias", bias, {is_float ? ElementType::kFloat32 : ElementType::kInt32}));
      if (bias.shape.elements() != own_filters_)
        return Invalid("the bias has ", bias.shape.elements(), " elements for ", own_filters_, " filters");
    }
    if (is_float) RUNG_RETURN_IF_ERROR(node_.RequireInexact());
    RUNG_ASSIGN_OR_RETURN(const Layer* padded, !is_float               ? InIntegers()
                                               : IsByte(weights_.type) ? Hybrid()
                                                                       : InFloats());
    if (filters_.padded == filters_.length) return padded;
    if (filters_.runs == 1 && !is_float) node_.OfferPadded(&padded->output);
    const LayerOr runs = b_.Reshape(padded, {0, 0, 0, filters_.runs, filters_.padded});
    return b_.Reshape(SliceAlong(node_, runs, 4, 0, filters_.length), {0, 0, 0, -1});
  }

 private:
  // The image with a channel for each filter, if it is depthwise, and with whole words.
  LayerOr Arranged(const Source& image) const {
    const Dims& dims = plan_.image_dims;
    LayerOr x = b_.Reshape(image, dims);
    if (is_depthwise_ && own_filters_ != dims[3]) {
      x = b_.BroadcastTo(b_.Reshape(x, {0, 0, 0, 0, 1}),
                         {dims[0], dims[1], dims[2], dims[3], own_filters_ / dims[3]});
    }
    x = b_.Reshape(x, {0, 0, 0, channels_.runs, channels_.length});
    return b_.Reshape(b_.Pad(x, Dims(5), {0, 0, 0, 0, channels_.padded - channels_.length}, 0),
                      {0, 0, 0, -1});
  }

  absl::StatusOr<HostTensor> ArrangedWeights(int32_t zero) const {
    if (!weights_.constant) return Invalid("the filter is not a constant");
    const Dims& dims = plan_.weight_dims;
    const int64_t taps = dims[1] * dims[2];
    const int64_t lines = is_depthwise_ ? 1 : filters_.padded_size();
    RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({lines, dims[1], dims[2], channels_.padded}));
    if (shape.elements() > 16 * weights_.shape.elements() + kMostAddedWeights)
      return OverLimit("the filter would grow to ", shape.ToString());
    RUNG_ASSIGN_OR_RETURN(HostTensor arranged, HostTensor::Zeros({*DataTypeOf(weights_.type), shape}));
    // A trial needs only the shape.
    if (node_.is_trial()) return arranged;
    if (zero != 0) std::memset(arranged.bytes().data(), zero, arranged.bytes().size());
    const int64_t element = BitsOf(weights_.type) / 8;
    for (int64_t line = 0; line < lines; ++line) {
      const int64_t filter = is_depthwise_ ? 0 : filters_.Origin(line);
      for (int64_t tap = 0; tap < taps && filter >= 0; ++tap) {
        const int64_t own =
            plan_.tap_of ? plan_.tap_of(filter / own_filters_, tap / dims[2], tap % dims[2]) : tap;
        if (own < 0) continue;
        const int64_t from = filter % own_filters_ * (plan_.tap_of ? plan_.own_taps : taps) + own;
        std::memcpy(&arranged.bytes()[(line * taps + tap) * channels_.padded * element],
                    &(*weights_.constant)[from * dims[3] * element], dims[3] * element);
      }
    }
    return arranged;
  }

  // A value for each padded filter, from one for all or one for each of the node's.
  template <typename T>
  std::vector<T> PerFilter(const std::vector<T>& own, T filler) const {
    std::vector<T> values(filters_.padded_size(), filler);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (filters_.Origin(i) >= 0) values[i] = own[filters_.Origin(i) % own_filters_ % own.size()];
    }
    return values;
  }

  template <typename T>
  absl::StatusOr<std::vector<T>> Bias() const {
    std::vector<T> own(own_filters_);
    if (node_.has_input(plan_.bias)) {
      const Tensor& bias = node_.input(plan_.bias);
      if (!bias.constant) return Invalid("the bias is not a constant");
      std::memcpy(own.data(), bias.constant->data(), bias.constant->size());
    }
    return PerFilter(own, T{0});
  }

  absl::Status CheckWeightScales() const {
    const Quantization& quantization = weights_.quantization;
    const int64_t count = std::ssize(quantization.scales);
    if (count != 1 && (count != own_filters_ || quantization.axis != plan_.scale_axis ||
                       weights_.type != ElementType::kInt8))
      return Invalid("the filter has ", count, " scales along axis ", quantization.axis);
    for (const float scale : quantization.scales) {
      // Converters give 0 to a filter of zeros.
      if (scale != 0 || count == 1) RUNG_RETURN_IF_ERROR(CheckScale("the filter's scale", scale));
    }
    const bool are_zero =
        std::ranges::all_of(quantization.zero_points, [](int32_t point) { return point == 0; });
    return are_zero || weights_.type == ElementType::kUint8 ? absl::OkStatus()
                                                            : Invalid("an int8 filter has a zero point");
  }

  double GreatestSum(const std::vector<int32_t>& bias) const {
    const Dims& dims = plan_.weight_dims;
    const auto [least, greatest] = std::ranges::minmax(bias);
    const double terms = static_cast<double>(dims[1] * dims[2] * (is_depthwise_ ? 1 : dims[3]));
    return terms * 255 * (weights_.type == ElementType::kUint8 ? 255 : 128) +
           std::max<double>(-static_cast<double>(least), greatest);
  }

  LayerOr InIntegers() const {
    RUNG_RETURN_IF_ERROR(CheckWeightScales());
    RUNG_ASSIGN_OR_RETURN(const Affine input, AffineOf(image_));
    RUNG_ASSIGN_OR_RETURN(const Affine output, AffineOf(node_.output()));
    RUNG_ASSIGN_OR_RETURN(const Bounds<int32_t> bounds,
                          StoredBounds(node_.options().activation, node_.output()));
    ConvolutionAttributes attr = plan_.attr;
    attr.input_zero_point = input.zero_point;
    if (weights_.type == ElementType::kUint8) {
      RUNG_ASSIGN_OR_RETURN(const Affine weight, AffineOf(weights_));
      attr.weight_zero_point = weight.zero_point;
    }
    // LiteRT's uint8 convolutions multiply two of the scales in float32.
    const bool is_narrow =
        weights_.type == ElementType::kUint8 && plan_.rounding == RescaleAttributes::Rounding::kTwice;
    std::vector<double> factors;
    for (const float scale : weights_.quantization.scales) {
      factors.push_back((is_narrow ? double{input.scale * scale} : double{input.scale} * scale) /
                        output.scale);
      RUNG_RETURN_IF_ERROR(MultiplierOf(factors.back()).status());
    }
    RUNG_ASSIGN_OR_RETURN(const std::vector<int32_t> bias, Bias<int32_t>());
    const rung::Tensor* offered = node_.PaddedInput(plan_.image);
    const Dims& dims = plan_.image_dims;
    const bool takes_offer = offered != nullptr && channels_.runs == 1 && channels_.length == dims[3] &&
                             image_.shape.dims().back() == dims[3];
    const LayerOr image = takes_offer ? b_.Reshape(offered, {dims[0], dims[1], dims[2], channels_.padded})
                                      : Arranged(node_.Read(plan_.image));
    const LayerOr sums = b_.Apply(
        "Convolution", Convolution(attr),
        {image, ArrangedWeights(attr.weight_zero_point), HostTensor::FromInts({std::ssize(bias)}, bias)});
    return b_.Apply(
        "Rescale",
        Rescale({factors.size() == 1 ? factors : PerFilter(factors, 1.0), plan_.rounding, node_.output_type(),
                 output.zero_point, bounds.low, bounds.high, GreatestSum(bias)}),
        {sums});
  }

  LayerOr InFloats() const {
    const bool is_as_given = !plan_.tap_of;
    const Source weights =
        is_as_given ? Source(b_.Reshape(node_.Read(plan_.weights), plan_.weight_dims)) : ArrangedWeights(0);
    const auto arranged_bias = [&]() -> LayerOr {
      RUNG_ASSIGN_OR_RETURN(const std::vector<float> bias, Bias<float>());
      return b_.Constant(bias);
    };
    const LayerOr bias = is_as_given && node_.has_input(plan_.bias) ? b_.Reshape(node_.Read(plan_.bias), {-1})
                                                                    : arranged_bias();
    return Activated(node_, b_.Apply("Convolution", Convolution(plan_.attr),
                                     {Arranged(node_.Read(plan_.image)), weights, bias}));
  }

  // The image is quantized as LiteRT does it, and the sums are scaled back.
  LayerOr Hybrid() const {
    RUNG_RETURN_IF_ERROR(CheckWeightScales());
    RUNG_ASSIGN_OR_RETURN(const HostTensor weights, ArrangedWeights(0));
    RUNG_ASSIGN_OR_RETURN(const std::vector<float> bias, Bias<float>());
    const Source given = node_.Read(plan_.image);
    RUNG_ASSIGN_OR_RETURN(const DynamicRange range,
                          FindDynamicRange(node_, given, plan_.stretches,
                                           image_.shape.elements() / plan_.stretches, plan_.is_asymmetric));
    const Dims per_stretch = plan_.stretches == plan_.image_dims[0] ? Dims{-1, 1, 1, 1} : Dims{1, 1, -1, 1};
    ConvolutionAttributes attr = plan_.attr;
    LayerOr image = Arranged(given);
    // The zero point is not known yet, so padding has to be quantized with the rest.
    if (plan_.is_asymmetric) {
      Dims before(4);
      Dims after(4);
      for (const int dim : {1, 2}) {
        WindowAxis& axis = dim == 1 ? attr.rows : attr.columns;
        const int64_t reach =
            (axis.count - 1) * axis.stride + (plan_.weight_dims[dim] - 1) * axis.dilation + 1;
        after[dim] = std::max<int64_t>(reach - axis.before - plan_.image_dims[dim], 0);
        before[dim] = std::exchange(axis.before, 0);
      }
      image = b_.Pad(image, before, after, 0);
    }
    image = Quantized(node_, image, range, per_stretch);
    LayerOr sums = b_.Apply("Convolution", Convolution(attr),
                            {image, weights, b_.Constant(0, Dims{filters_.padded_size()})});
    if (range.zero_point) {
      const LayerOr excess =
          b_.Mul(b_.Reshape(*range.zero_point, per_stretch), b_.Constant(SumsOfFilters(weights)));
      sums = b_.Sub(sums, excess);
    }
    const LayerOr real = b_.Cast(sums, DataType::kFloat32);
    const LayerOr input_scale = b_.Reshape(range.scale, per_stretch);
    const LayerOr weight_scale = b_.Constant(PerFilter(weights_.quantization.scales, 1.0f));
    // The order of the products is LiteRT's, since a last bit may become a whole step in the next layer.
    const bool goes_in_turn = node_.code() == BuiltinCode::kConv2D && plan_.is_asymmetric;
    const LayerOr scaled = goes_in_turn ? b_.Mul(b_.Mul(real, weight_scale), input_scale)
                                        : b_.Mul(real, b_.Mul(weight_scale, input_scale));
    return Activated(node_, b_.Add(scaled, b_.Constant(bias)));
  }

  std::vector<int32_t> SumsOfFilters(const HostTensor& weights) const {
    std::vector<int32_t> sums(filters_.padded_size());
    const auto* const values = reinterpret_cast<const int8_t*>(weights.bytes().data());
    const int64_t depth = weights.size() / std::ssize(sums);
    for (int64_t filter = 0; filter < std::ssize(sums) && !node_.is_trial(); ++filter) {
      for (int64_t i = 0; i < depth; ++i)
        sums[filter] += values[is_depthwise_ ? i * std::ssize(sums) + filter : filter * depth + i];
    }
    return sums;
  }

  const Node& node_;
  const NetworkBuilder& b_;
  const ConvolutionPlan& plan_;
  const Tensor& image_;
  const Tensor& weights_;
  bool is_depthwise_;
  int64_t own_filters_;
  Runs channels_;
  Runs filters_;
};

}  // namespace

LayerOr Convolve(const Node& node, const ConvolutionPlan& plan) { return Convolver(node, plan).Run(); }

}  // namespace rung::litert
