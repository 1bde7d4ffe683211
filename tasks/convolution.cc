#include <rung/tasks/convolution.h>

#include <rung/tasks/convolution_kernel.h>
#include <rung/tasks/evaluator.h>
#include <rung/tasks/reference.h>

#include <numeric>

namespace rung {
namespace {

// An int32 holds this many products of an unsigned and a signed byte.
constexpr int64_t kMostTerms = INT32_MAX / (255 * 128);

absl::Status CheckWindow(const WindowAxis& axis, int64_t filter) {
  const auto within = [](int64_t n, int64_t least) { return n >= least && n <= INT32_MAX; };
  if (within(axis.stride, 1) && within(axis.dilation, 1) && within(axis.before, 0) && within(axis.count, 1) &&
      within(filter, 1) && within((axis.count - 1) * axis.stride + (filter - 1) * axis.dilation, 0))
    return absl::OkStatus();
  return Invalid("a filter of ", filter, " cannot take ", axis.count, " positions at stride ", axis.stride,
                 ", dilation ", axis.dilation, " and padding ", axis.before);
}

absl::StatusOr<PartialShape> ConvolutionShape(const ConvolutionAttributes& attr, const Shapes& inputs) {
  const std::vector<int64_t>& image = inputs[0].dims();
  const std::vector<int64_t>& weights = inputs[1].dims();
  const auto refuse = [&] {
    return Invalid("the image ", inputs[0].ToString(), ", the weights ", inputs[1].ToString(),
                   " and the bias ", inputs[2].ToString(), " do not fit together");
  };
  if (image.size() != 4 || weights.size() != 4 || image[1] == 0 || image[2] == 0 || image[3] < 1 ||
      weights[0] < 1 || weights[3] < 1)
    return refuse();
  const int64_t filters = weights[attr.is_depthwise ? 3 : 0];
  const bool fits = attr.is_depthwise ? weights[0] == 1 && filters == image[3]
                                      : image[3] % weights[3] == 0 && filters % (image[3] / weights[3]) == 0;
  if (!fits || inputs[2].dims() != std::vector{filters}) return refuse();
  RUNG_RETURN_IF_ERROR(CheckWindow(attr.rows, weights[1]));
  RUNG_RETURN_IF_ERROR(CheckWindow(attr.columns, weights[2]));
  return PartialShape({image[0], attr.rows.count, attr.columns.count, filters});
}

absl::Status Validate(const ConvolutionSpec& spec) {
  const int per_word = spec.sums_floats() ? 1 : 4;
  if (spec.taps() + spec.weights.shape[1] + spec.depth() / (spec.attr.is_depthwise ? 1 : per_word) >
          kMostTurns ||
      spec.depth() > kMostTerms)
    return OverLimit("a sum of ", spec.depth(), " terms is over the limit of about ",
                     std::min(kMostTurns * per_word, kMostTerms));
  if (spec.sums_floats()) {
    const bool are_float32 = spec.image.type == DataType::kFloat32 &&
                             spec.weights.type == DataType::kFloat32 && spec.bias.type == DataType::kFloat32;
    const bool are_plain = spec.attr.input_zero_point == 0 && spec.attr.weight_zero_point == 0;
    return are_float32 && are_plain
               ? absl::OkStatus()
               : Invalid("a convolution of floats takes float32 throughout, and no zero points");
  }
  RUNG_RETURN_IF_ERROR(
      CheckInputs({{spec.image, spec.weights, spec.bias}},
                  {{"image", Accepts::kByte}, {"weights", Accepts::kByte}, {"bias", Accepts::kInt32}}));
  if (!spec.weights.constant || !spec.bias.constant)
    return Invalid("integer weights and their bias must be constants");
  const auto fits = [](int32_t value, DataType type) {
    return value >= LowestOf(type) && value <= HighestOf(type);
  };
  if (!fits(spec.attr.input_zero_point, spec.image.type) ||
      !fits(spec.attr.weight_zero_point, spec.weights.type))
    return Invalid("a zero point does not fit its tensor's type");
  if (spec.weights.shape[3] % 4 != 0 || spec.filters() / spec.groups() % 4 != 0)
    return Invalid("the channels and the filters of a group must be multiples of 4");
  return absl::OkStatus();
}

absl::StatusOr<GPUOperation> CreateConvolution(const ConvolutionAttributes& attr,
                                               const OperationDef& definition, const Shape& shape) {
  const std::vector<Operand>& inputs = definition.inputs;

  const ConvolutionSpec spec = {attr, inputs[0], inputs[1], inputs[2]};
  RUNG_RETURN_IF_ERROR(Validate(spec));
  const TensorDef sums = {spec.bias.type, shape};
  RUNG_RETURN_IF_ERROR(CheckElementCount(sums));
  GPUOperation operation = {
      .name = absl::StrCat(attr.is_depthwise ? "depthwise " : "", "convolution at ", attr.rows.stride, "x",
                           attr.columns.stride),
      .definition = definition,
      .outputs = {sums},
      .launches = std::bind_front(ConvolutionLaunches, spec),

      .least_bytes = inputs[0].bytes() + inputs[1].bytes() + inputs[2].bytes() + sums.bytes(),
      .operations = 2 * shape.elements() * spec.depth()};
  return TakingEpilogues(std::move(operation), std::bind_front(PlanConvolution, spec),
                         1 + (inputs[1].constant ? 0 : 1) + (inputs[2].constant ? 0 : 1),
                         static_cast<int>(32 / std::gcd<int64_t>(spec.filters() / spec.groups(), 8)));
}

// Calls store(index, sum) with the sum over each output element's terms, each being term(image, weights) for
// two positions.
template <typename Sum, typename Term, typename Store>
void SumEach(const ConvolutionAttributes& attr, const std::vector<HostTensor>& inputs, const Shape& output,
             Term term, Store store) {
  const Shape& image = inputs[0].shape();
  const Shape& weights = inputs[1].shape();
  const int64_t filters = output[3];
  const int64_t depth = attr.is_depthwise ? 1 : weights[3];
  for (int64_t index = 0, count = output.elements(); index < count; ++index) {
    const int64_t filter = index % filters;
    const int64_t pixel = index / filters;
    const int64_t first_channel = filter / (filters / (image[3] / depth)) * depth;
    Sum sum = 0;
    for (int64_t i = 0; i < weights[1]; ++i) {
      const int64_t y =
          pixel / output[2] % output[1] * attr.rows.stride - attr.rows.before + i * attr.rows.dilation;
      for (int64_t j = 0; j < weights[2] && y >= 0 && y < image[1]; ++j) {
        const int64_t x =
            pixel % output[2] * attr.columns.stride - attr.columns.before + j * attr.columns.dilation;
        if (x < 0 || x >= image[2]) continue;
        const int64_t from =
            ((pixel / output[2] / output[1] * image[1] + y) * image[2] + x) * image[3] + first_channel;
        const int64_t tap = i * weights[2] + j;
        const int64_t first =
            attr.is_depthwise ? tap * filters + filter : (filter * weights[1] * weights[2] + tap) * depth;
        for (int64_t c = 0; c < depth; ++c) sum += term(from + c, first + c);
      }
    }
    store(index, filter, sum);
  }
}

template <typename Number>
std::vector<Number> NumbersOf(const HostTensor& tensor, int32_t zero_point = 0) {
  std::vector<Number> numbers(tensor.size());
  for (int64_t i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = IsFloat(tensor.type()) ? static_cast<Number>(reference::Read(tensor, i))
                                        : static_cast<Number>(tensor.GetInt(i) - zero_point);
  return numbers;
}

void ConvolutionReference(const ConvolutionAttributes& attr, const std::vector<HostTensor>& inputs,
                          HostTensor& output) {
  if (IsFloat(output.type())) {
    const std::vector<float> x = NumbersOf<float>(inputs[0]);
    const std::vector<float> w = NumbersOf<float>(inputs[1]);
    return SumEach<double>(
        attr, inputs, output.shape(), [&](int64_t i, int64_t j) { return double{x[i]} * w[j]; },
        [&](int64_t i, int64_t filter, double sum) {
          reference::Write(output, i, static_cast<float>(sum + inputs[2].GetFloat(filter)));
        });
  }
  const std::vector<int16_t> x = NumbersOf<int16_t>(inputs[0], attr.input_zero_point);
  const std::vector<int16_t> w = NumbersOf<int16_t>(inputs[1], attr.weight_zero_point);
  SumEach<uint32_t>(
      attr, inputs, output.shape(), [&](int64_t i, int64_t j) { return x[i] * w[j]; },
      [&](int64_t i, int64_t filter, uint32_t sum) { output.SetBits(i, sum + inputs[2].GetBits(filter)); });
}

// Each term is rounded at most as often as there are terms, and may be flushed.
void ConvolutionErrorBound(const ConvolutionAttributes& attr, const std::vector<HostTensor>& inputs,
                           HostTensor& bounds) {
  const std::vector<float> x = NumbersOf<float>(inputs[0]);
  const std::vector<float> w = NumbersOf<float>(inputs[1]);
  const double roundings = static_cast<double>(inputs[1].size()) / static_cast<double>(inputs[2].size()) + 3;
  SumEach<double>(
      attr, inputs, bounds.shape(), [&](int64_t i, int64_t j) { return std::fabs(double{x[i]} * w[j]); },
      [&](int64_t i, int64_t filter, double sum) {
        const double size = sum + std::fabs(inputs[2].GetFloat(filter));
        bounds.SetFloat(i, size < FLT_MAX / 2 ? static_cast<float>(roundings * (size * 0x1p-23 + 2 * FLT_MIN))
                                              : INFINITY);
      });
}

}  // namespace

BoundOperation Convolution(const ConvolutionAttributes& attr) {
  return Bind(3, {std::bind_front(ConvolutionShape, attr), std::bind_front(CreateConvolution, attr),
                  std::bind_front(ConvolutionReference, attr), std::bind_front(ConvolutionErrorBound, attr)});
}

}  // namespace rung
