// The part of NetworkBuilder that checks operands, and adds and finds layers.

#include <rung/graph/network_builder.h>

#include <cmath>
#include <set>
#include <variant>

namespace rung {
namespace {

// Longer int32 vectors are not evaluated while building, as they are no shapes.
constexpr int64_t kLongestShapeTensor = 64;

absl::StatusOr<HostTensor> ScalarOf(double number, DataType type) {
  if (IsFloat(type)) return HostTensor::FromFloats({}, {static_cast<float>(number)}, type);
  if (number != std::trunc(number) || number < LowestOf(type) || number > HighestOf(type))
    return Invalid(number, " is no ", NameOf(type));
  return HostTensor::FromInts({}, {static_cast<int32_t>(number)}, type);
}

absl::StatusOr<HostTensor> VectorOf(const std::vector<int64_t>& numbers) {
  for (const int64_t number : numbers) {
    if (number < INT32_MIN || number > INT32_MAX)
      return Invalid(number, " does not fit a shape tensor's int32");
  }
  return HostTensor::FromInts({std::ssize(numbers)}, {numbers.begin(), numbers.end()});
}

absl::Status CheckShapeTensor(const Tensor& tensor) {
  if (tensor.type != DataType::kInt32 || tensor.shape.rank() != 1)
    return Invalid("a shape tensor is an int32 vector, not ", NameOf(tensor.type), tensor.shape.ToString());
  if (!tensor.is_host_known) return Invalid("a shape depends on data that only the device has");
  if (const int64_t length = tensor.shape.dims()[0]; length < 0 || length > Shape::kMaxRank)
    return Invalid("a shape tensor is ", tensor.shape.ToString(), "; its length must be known, and at most ",
                   Shape::kMaxRank);
  return absl::OkStatus();
}

std::vector<int64_t> WithOnesForUnknown(std::vector<int64_t> dims) {
  for (int64_t& dim : dims) dim = dim < 0 ? 1 : dim;
  return dims;
}

// Gives unknown dimensions sizes that the shape function accepts, if 1 or a known dimension does.
std::optional<Shapes> ExampleShapes(const BoundOperation& operation, Shapes shapes) {
  // This nearly always serves, and the search is quadratic in the inputs.
  Shapes ones;
  for (const PartialShape& shape : shapes) ones.emplace_back(WithOnesForUnknown(shape.dims()));
  if (operation.shape(ones).ok()) return ones;

  std::set<int64_t> sizes = {1};
  for (const PartialShape& shape : shapes) sizes.insert(shape.dims().begin(), shape.dims().end());
  sizes.erase(PartialShape::kUnknown);
  for (PartialShape& shape : shapes) {
    std::vector<int64_t> dims = shape.dims();
    for (int64_t& dim : dims) {
      const auto fits = [&](int64_t size) {
        dim = size;
        shape = PartialShape(dims);
        return operation.shape(shapes).ok();
      };
      if (dim < 0 && std::none_of(sizes.begin(), sizes.end(), fits)) return std::nullopt;
    }
  }
  return shapes;
}

// Types are checked by creating the operation, which takes whole shapes.
std::optional<OperationDef> ExampleOf(const BoundOperation& operation,
                                      const std::vector<const Tensor*>& inputs, const Shapes& given) {
  const std::optional<Shapes> shapes = ExampleShapes(operation, given);
  if (!shapes) return std::nullopt;
  OperationDef example;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const absl::StatusOr<Shape> shape = Shape::Create((*shapes)[i].dims());
    if (!shape.ok()) return std::nullopt;
    example.inputs.push_back(inputs[i]->value ? Operand(*inputs[i]->value)
                                              : Operand({inputs[i]->type, *shape}));
  }
  return example;
}

// Finds the type and shape of a layer's output, and its value if it is a settled shape tensor.
absl::Status Infer(Layer& layer) {
  const std::vector<const Tensor*> data(layer.inputs.begin(), layer.inputs.end() - layer.settings);
  Tensor& output = layer.output;
  output.is_host_known =
      std::all_of(data.begin(), data.end(), [](const Tensor* t) { return t->is_host_known; });
  // Only layers that keep the type of their first input can lack an example.
  if (!data.empty()) output.type = data[0]->type;
  std::vector<HostTensor> settings;
  for (size_t i = data.size(); i < layer.inputs.size(); ++i) {
    RUNG_RETURN_IF_ERROR(CheckShapeTensor(*layer.inputs[i]));
    if (layer.inputs[i]->value) settings.push_back(*layer.inputs[i]->value);
  }
  if (std::ssize(settings) < layer.settings) {
    output.shape = PartialShape(std::vector(layer.inputs.back()->shape.dims()[0], PartialShape::kUnknown));
    return absl::OkStatus();
  }

  RUNG_ASSIGN_OR_RETURN(const BoundOperation operation, layer.bind(settings));
  Shapes shapes;
  std::vector<HostTensor> values;
  for (const Tensor* input : data) {
    shapes.push_back(input->shape);
    if (input->value) values.push_back(*input->value);
  }
  RUNG_ASSIGN_OR_RETURN(output.shape, operation.shape(shapes));
  const std::optional<OperationDef> example = ExampleOf(operation, data, shapes);
  if (!example) return absl::OkStatus();
  RUNG_ASSIGN_OR_RETURN(const GPUOperation created, operation.create(*example));
  const TensorDef& def = created.outputs[0];
  output.type = def.type;
  if (values.size() == data.size() && def.type == DataType::kInt32 &&
      def.shape.elements() <= kLongestShapeTensor) {
    RUNG_ASSIGN_OR_RETURN(output.value, operation.reference(values));
  }
  return absl::OkStatus();
}

bool HasName(const std::vector<Network::Port>& ports, const std::string& name) {
  return std::any_of(ports.begin(), ports.end(),
                     [&](const Network::Port& port) { return port.name == name; });
}

}  // namespace

struct Source::Held {
  std::variant<const Tensor*, HostTensor, double, std::vector<int64_t>, absl::Status> value;
};

Source::Source(const Tensor* tensor) : held_(new Held{tensor}) {}
Source::Source(const LayerOr& layer)
    : held_(layer.ok() ? Source(*layer).held_ : std::shared_ptr<const Held>(new Held{layer.status()})) {}
Source::Source(const HostTensor& weights) : held_(new Held{weights}) {}
Source::Source(const absl::StatusOr<HostTensor>& weights)
    : held_(weights.ok() ? new Held{*weights} : new Held{weights.status()}) {}
Source::Source(double number) : held_(new Held{number}) {}
Source::Source(std::vector<int64_t> numbers) : held_(new Held{std::move(numbers)}) {}

NetworkBuilder::NetworkBuilder(std::shared_ptr<rung::Network> network)
    : network_(network != nullptr ? std::move(network) : std::make_shared<rung::Network>()) {}

NetworkBuilder NetworkBuilder::Named(std::string name) const {
  NetworkBuilder named(network_);
  named.name_ = std::move(name);
  return named;
}

std::string NetworkBuilder::NextName(const std::string& kind) const {
  return name_ ? *name_ : absl::StrCat(kind, "_", network_->size());
}

absl::Status NetworkBuilder::Refuse(const std::string& kind, const absl::Status& cause) const {
  return WithContext(DescribeLayer(NextName(kind), kind), cause);
}

const Layer* NetworkBuilder::Append(Layer layer) const {
  layer.name = NextName(layer.kind);
  layer.output.index = network_->size();
  return network_->layers_.emplace_back(std::make_shared<const Layer>(std::move(layer))).get();
}

LayerOr NetworkBuilder::AddConstant(const absl::StatusOr<HostTensor>& value) const {
  if (!value.ok()) return Refuse("Constant", value.status());
  return Append({.kind = "Constant", .output = {value->type(), value->shape(), 0, true, *value}});
}

absl::StatusOr<const Tensor*> NetworkBuilder::Resolve(const std::string& kind, const Source& source,
                                                      DataType number_type) const {
  if (const auto* error = std::get_if<absl::Status>(&source.held_->value)) return *error;
  if (const auto* tensor = std::get_if<const Tensor*>(&source.held_->value)) {
    if (network_->Contains(*tensor)) return *tensor;
    return Refuse(kind,
                  Invalid(*tensor == nullptr ? "an operand is null" : "an operand is of another network"));
  }
  const auto* weights = std::get_if<HostTensor>(&source.held_->value);
  const auto* number = std::get_if<double>(&source.held_->value);
  const absl::StatusOr<HostTensor> value =
      weights  ? weights->Clone()
      : number ? ScalarOf(*number, number_type)
               : VectorOf(std::get<std::vector<int64_t>>(source.held_->value));
  if (!value.ok()) return Refuse(kind, value.status());
  return &(*NetworkBuilder(network_).AddConstant(value))->output;
}

absl::StatusOr<const Tensor*> NetworkBuilder::TensorOf(const Source& source, DataType number_type) const {
  return Resolve("Constant", source, number_type);
}

LayerOr NetworkBuilder::Connect(Layer layer, const std::vector<Source>& operands) const {
  // Numbers come last, as they take the type of the first other operand.
  layer.inputs.resize(operands.size());
  std::optional<DataType> type;
  for (const bool numbers : {false, true}) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (std::holds_alternative<double>(operands[i].held_->value) != numbers) continue;
      RUNG_ASSIGN_OR_RETURN(layer.inputs[i],
                            Resolve(layer.kind, operands[i], type.value_or(DataType::kFloat32)));
      if (!type && i + layer.settings < operands.size()) type = layer.inputs[i]->type;
    }
  }
  RUNG_RETURN_IF_ERROR(Refuse(layer.kind, Infer(layer)));
  return Append(std::move(layer));
}

LayerOr NetworkBuilder::Input(const std::string& name, DataType type,
                              const std::vector<int64_t>& dims) const {
  const NetworkBuilder named = Named(name);
  if (HasName(network_->inputs_, name)) return named.Refuse("Input", Invalid("another input has that name"));
  const absl::StatusOr<rung::Shape> shape = rung::Shape::Create(WithOnesForUnknown(dims));
  RUNG_RETURN_IF_ERROR(
      named.Refuse("Input", shape.ok() ? CheckElementCount({type, *shape}) : shape.status()));
  const Layer* layer = named.Append({.kind = "Input", .output = {type, PartialShape(dims)}});
  network_->inputs_.push_back({name, &layer->output});
  return layer;
}

absl::Status NetworkBuilder::Output(const std::string& name, const Source& tensor) const {
  const NetworkBuilder named = Named(name);
  if (HasName(network_->outputs_, name))
    return named.Refuse("Output", Invalid("another output has that name"));
  RUNG_ASSIGN_OR_RETURN(const Tensor* output, named.Resolve("Output", tensor));
  network_->outputs_.push_back({name, output});
  return absl::OkStatus();
}

LayerOr NetworkBuilder::ConstantShape(const std::vector<int64_t>& dims) const {
  return AddConstant(VectorOf(dims));
}

LayerOr NetworkBuilder::Shape(const Source& x) const {
  RUNG_ASSIGN_OR_RETURN(const Tensor* input, Resolve("Shape", x));
  const std::vector<int64_t>& dims = input->shape.dims();
  Layer layer = {.kind = "Shape",
                 .inputs = {input},
                 .output = {DataType::kInt32, PartialShape({std::ssize(dims)}), 0, true}};
  if (std::count(dims.begin(), dims.end(), PartialShape::kUnknown) == 0) {
    const absl::StatusOr<HostTensor> value = VectorOf(dims);
    RUNG_RETURN_IF_ERROR(Refuse("Shape", value.status()));
    layer.output.value = *value;
  }
  return Append(std::move(layer));
}

LayerOr NetworkBuilder::FindProducerOf(const Tensor* tensor) const {
  if (!network_->Contains(tensor)) return Invalid("the tensor is null, or of another network");
  const Layer& layer = network_->layer(tensor->index);
  if (layer.kind != "Input" || layer.bind) return &layer;
  return absl::NotFoundError(
      absl::StrCat("'", layer.name, "' is an input of the network, and has no producer"));
}

LayerOr NetworkBuilder::UniqueParentOf(const Layer* layer, std::optional<int> input) const {
  if (layer == nullptr || !network_->Contains(&layer->output))
    return Invalid("the layer is null, or of another network");
  const std::string subject = DescribeLayer(layer->name, layer->kind);
  if (input && (*input < 0 || *input >= std::ssize(layer->inputs)))
    return Invalid(subject, " has no input ", *input);
  if (input) return FindProducerOf(layer->inputs[*input]);
  std::set<const Layer*> parents;
  for (const Tensor* tensor : layer->inputs) {
    if (const LayerOr parent = FindProducerOf(tensor); parent.ok()) parents.insert(*parent);
  }
  if (parents.size() == 1) return *parents.begin();
  return absl::NotFoundError(absl::StrCat(subject, " is fed by ", parents.size(), " layers, not one"));
}

}  // namespace rung
