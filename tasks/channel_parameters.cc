#include <rung/tasks/channel_parameters.h>

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/pick.h>
#include <rung/quant/denormals.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/range_reduction.h>

#include <numeric>

namespace rung {
namespace {

// Columns are not repeated beyond this just to align them: they would fall out of the cache.
constexpr int64_t kLongestRepeatedColumn = 1 << 17;

HostWords ReadSources(const OperationDef& definition, const ChannelParameters& parameters, int64_t channel) {
  HostWords words;
  words.reserve(parameters.sources.size());
  for (const int input : parameters.sources) {
    const HostTensor& source = *definition.inputs[input].constant;
    const int64_t index = source.size() == 1 ? 0 : channel;
    words.push_back(IsFloat(source.type()) ? HostWord(FlushDenormal(source.GetFloat(index)))
                                           : source.GetInt(index));
  }
  return words;
}

// A column of `column_words` for each name. Each goes on past the last channel, from the first again.
std::vector<uint32_t> DeriveColumns(const OperationDef& definition, const ChannelParameters& parameters,
                                    int64_t channels, int64_t column_words) {
  std::vector<uint32_t> words(column_words * parameters.names.size());
  for (int64_t channel = 0; channel < channels && !words.empty(); ++channel) {
    const HostWords values = parameters.on_host(ReadSources(definition, parameters, channel));
    for (int64_t entry = channel; entry < column_words; entry += channels) {
      for (size_t i = 0; i < parameters.names.size(); ++i) words[i * column_words + entry] = values[i].bits;
    }
  }
  return words;
}

KernelWord ReadSource(Kernel& k, const std::string& name, const TensorDef& source, U32 channel) {
  const U32 index = source.shape.elements() == 1 ? k.Constant(U32(0)) : channel;
  const AnyValue value = LoadElement(k.Input(name), source.type, index);
  return IsFloat(source.type) ? KernelWord(Canonical(F32(value))) : KernelWord(I32(value));
}

}  // namespace

bool IsKnownToHost(const OperationDef& definition, const ChannelParameters& parameters) {
  const auto is_constant = [&](int source) { return definition.inputs[source].constant.has_value(); };
  return !parameters.from_data_range &&
         std::all_of(parameters.sources.begin(), parameters.sources.end(), is_constant);
}

std::vector<HostTensor> ParameterColumns(const OperationDef& definition,
                                         const ChannelParameters& parameters) {
  const int64_t channels = definition.inputs[0].shape.SplitAt(parameters.axis).channels;
  const std::vector<uint32_t> words = DeriveColumns(definition, parameters, channels, channels);
  const TensorDef def = {DataType::kInt32, *Shape::Create({channels})};
  std::vector<HostTensor> columns;
  columns.reserve(parameters.names.size());
  for (size_t i = 0; i < parameters.names.size(); ++i)
    columns.push_back(
        *HostTensor::FromBytes(def, std::as_bytes(std::span(words).subspan(i * channels, channels))));
  return columns;
}

bool HoldsForAllChannels(const OperationDef& definition, const ChannelParameters& parameters,
                         const std::function<bool(const HostWords&)>& test) {
  bool holds = IsKnownToHost(definition, parameters);
  const int64_t channels = definition.inputs[0].shape.SplitAt(parameters.axis).channels;
  for (int64_t channel = 0; holds && channel < channels; ++channel)
    holds = test(ReadSources(definition, parameters, channel));
  return holds;
}

ParameterTable::ParameterTable(const AxisSplit& split, std::vector<std::string> names,
                               const DeviceInfo& device, int lanes)
    : split_(split), names_(std::move(names)), period_(split.channels), column_words_(period_ + lanes) {
  const int64_t aligned_period = std::lcm<int64_t>(split.channels, lanes);
  // A CPU loads from any address, and is better served by the shorter column.
  const bool loads_anywhere = device.is_software() && device.target.language == Language::kOpenCl;
  const bool aligns =
      aligned_period == period_ || (!loads_anywhere && aligned_period <= kLongestRepeatedColumn);
  if (split.channels == 1) {
    access_ = Access::kOnlyChannel;
    column_words_ = 1;
  } else if (split.inner % lanes == 0) {
    access_ = Access::kOneChannel;
  } else if (split.inner > 1) {
    access_ = split.inner > lanes ? Access::kTwoChannels : Access::kFewChannels;
  } else if (aligns) {
    access_ = Access::kAligned;
    period_ = column_words_ = aligned_period;
  } else {
    access_ = Access::kUnaligned;
  }
}

absl::StatusOr<ParameterTable> ParameterTable::Create(const OperationDef& definition,
                                                      const ChannelParameters& parameters,
                                                      const AxisSplit& split, const DeviceInfo& device,
                                                      const Launch& launch, Plan& plan) {
  ParameterTable table(split, parameters.names, device, launch.lanes);
  if (parameters.names.empty()) return table;
  if (4 * table.column_words_ * std::ssize(parameters.names) > device.max_binding_bytes) {
    return OverLimit("the parameters of ", table.split_.channels, " channels are over the device's limit of ",
                     device.max_binding_bytes, " bytes for one buffer");
  }
  if (!IsKnownToHost(definition, parameters)) {
    RUNG_RETURN_IF_ERROR(table.FillOnDevice(definition, parameters, device, launch, plan));
  } else if (table.access_ == Access::kOnlyChannel) {
    table.uniforms_ = parameters.on_host(ReadSources(definition, parameters, 0));
  } else {
    table.buffer_ =
        plan.AddConstant(DeriveColumns(definition, parameters, split.channels, table.column_words_));
  }
  return table;
}

absl::Status ParameterTable::FillOnDevice(const OperationDef& definition, const ChannelParameters& parameters,
                                          const DeviceInfo& device, const Launch& launch, Plan& plan) {
  std::optional<RangeSource> ranges;
  if (parameters.from_data_range) {
    const Operand& data = definition.inputs[0];
    RUNG_ASSIGN_OR_RETURN(
        ranges, PlanRangeReduction({BufferRef::Input(0, data), data.type, split_}, device, launch, plan));
  }
  buffer_ = plan.AddScratch(4 * column_words_ * std::ssize(names_));
  std::vector<BufferRef> bindings = {*buffer_};
  Kernel k("derive_parameters", device.target, std::min(launch.group_size, 64));
  const Memory table = k.Output("parameters");
  const U32 entry = k.GlobalIndex();
  const U32 column_words = k.Size("column_words", column_words_);
  k.If(entry < column_words, [&] {
    const U32 channel = Divisor(k, "channels", split_.channels).Remainder(entry);
    KernelWords sources;
    if (ranges) {
      const auto [least, greatest] = FinishRange(k, *ranges, channel);
      sources = {Canonical(least), Canonical(greatest)};
      bindings.push_back(ranges->buffer);
    }
    for (const int source : parameters.sources) {
      sources.push_back(ReadSource(k, absl::StrCat("input", source), definition.inputs[source], channel));
      bindings.push_back(BufferRef::Input(source, definition.inputs[source]));
    }
    const KernelWords values = parameters.on_device(k, sources);
    for (size_t column = 0; column < values.size(); ++column) {
      table.Store(column_words * column + entry, Bitcast<U32>(values[column].AsInt()));
    }
  });
  return plan.AddStep(k, bindings, column_words_);
}

// Returns what reads a vector's values from the column that starts at a given word.
std::function<U32(U32)> ParameterTable::Locate(Kernel& k, const Memory& table, U32 position,
                                               int lanes) const {
  if (access_ == Access::kOnlyChannel) return [=](U32 column) { return table.Load(column); };
  const Divisor period(k, "period", period_);
  if (split_.inner == 1) {
    const U32 first = period.Remainder(position);
    if (access_ == Access::kUnaligned)
      return [=](U32 column) { return table.LoadUnaligned(column + first, lanes); };
    return [=](U32 column) { return table.Load((column + first) / lanes, lanes); };
  }
  const Divisor inner(k, "inner", split_.inner);
  const U32 run = inner.Quotient(position);
  const U32 first = period.Remainder(run);
  if (access_ == Access::kOneChannel || lanes == 1)
    return [=](U32 column) { return table.Load(column + first); };
  const U32 in_run = position - run * inner.value() + k.Ramp(lanes);
  if (access_ == Access::kTwoChannels) {
    const Bool in_first = in_run < inner.value();
    return [=](U32 column) {
      return Select(in_first, table.Load(column + first), table.Load(column + first + 1));
    };
  }
  // Both numbers are below 32, so a 16-bit reciprocal divides exactly.
  const U32 offsets = in_run * k.Size("inner_reciprocal", CeilDiv(1 << 16, split_.inner)) >> 16;
  return [=](U32 column) { return PickWords(table, column + first, lanes, offsets); };
}

KernelWords ParameterTable::LookUp(Kernel& k, const Memory& table, U32 position, int lanes) const {
  KernelWords values;
  if (!buffer_) {
    for (size_t i = 0; i < names_.size(); ++i) {
      const HostWord& word = uniforms_[i];
      values.push_back(word.is_float ? KernelWord(k.Uniform(names_[i], word.AsFloat()))
                                     : k.Uniform(names_[i], word.AsInt()));
    }
    return values;
  }
  const std::function<U32(U32)> read = Locate(k, table, position, lanes);
  const U32 column_words = k.Size("column_words", column_words_);
  for (size_t i = 0; i < names_.size(); ++i) values.emplace_back(Bitcast<I32>(read(column_words * i)));
  return values;
}

}  // namespace rung
