#include <rung/tasks/range_reduction.h>

#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/element_access.h>

#include <numeric>

namespace rung {
namespace {

// A channel this short is left to FinishRange.
constexpr int64_t kShortChannel = 8;

// A range that grows as elements are added.
class RunningRange {
 public:
  RunningRange(Kernel& k, int lanes)
      : least_(k.Declare(F32(kInfinity).Broadcast(lanes))),
        greatest_(k.Declare(F32(-kInfinity).Broadcast(lanes))) {}

  void Add(F32 x) const { Add({x, x}); }
  void Add(const KernelRange& range) const {
    least_.Set(MinIgnoringNan(least_.Get(), range.least));
    greatest_.Set(MaxIgnoringNan(greatest_.Get(), range.greatest));
  }
  KernelRange Get() const { return {least_.Get(), greatest_.Get()}; }

 private:
  Variable<float> least_;
  Variable<float> greatest_;
};

// Merges the ranges of a team, invocations `stride` apart of which this is number `member`, into member 0.
KernelRange MergeTeam(Kernel& k, const KernelRange& own, U32 member, int team, int stride) {
  if (team == 1) return own;
  const int lanes = own.least.lanes();
  const Memory least = k.Shared("least", k.group_size(), lanes);
  const Memory greatest = k.Shared("greatest", k.group_size(), lanes);
  const U32 self = k.LocalIndex();
  const RunningRange merged(k, lanes);
  merged.Add(own);
  // Up to 16 ranges are merged between barriers, which cost more than the loads.
  for (int active = team; active > 1; active = std::max(active / 16, 1)) {
    const int next = std::max(active / 16, 1);
    k.If(member >= next && member < active, [&] {
      least.Store(self, Bitcast<U32>(merged.Get().least));
      greatest.Store(self, Bitcast<U32>(merged.Get().greatest));
    });
    k.Barrier();
    k.If(member < next, [&] {
      k.For(next * stride, active * stride, next * stride, [&](U32 distance) {
        merged.Add({Bitcast<F32>(least.Load(self + distance, lanes)),
                    Bitcast<F32>(greatest.Load(self + distance, lanes))});
      });
    });
  }
  return merged.Get();
}

// An empty range is written as NaN, which the next kernel leaves out in turn.
U32 AsElements(const KernelRange& range, F32 end) {
  return Bitcast<U32>(Select(range.greatest < range.least, kNan, end));
}

class Reducer {
 public:
  Reducer(const RangeSource& source, const DeviceInfo& device, const Launch& launch, Plan& plan)
      : source_(source),
        split_(source.split),
        device_(device),
        plan_(plan),
        cooperative_(launch.cooperative),
        // Teams keep two vectors for each invocation within 16 KB. Alone, an invocation has much to do.
        group_size_(std::min(launch.group_size, cooperative_ ? 256 : 16)),
        lanes_(std::max(std::min(launch.lanes, cooperative_ ? 128 / BitsOf(source.type) : kMaxLanes),
                        ElementsPerWord(source.type))),
        elements_(split_.outer * split_.channels * split_.inner),
        window_(WindowElements(device, BitsOf(source.type)) - 2 * device.binding_alignment) {}

  // The next source, or nothing if neither kernel would shrink this one.
  absl::StatusOr<std::optional<RangeSource>> Shrink() {
    if (split_.outer * split_.inner <= kShortChannel) return std::nullopt;
    const int64_t width = std::lcm<int64_t>(split_.channels * split_.inner, lanes_);
    const bool has_long_runs = split_.inner >= 32 * lanes_;
    if (!has_long_runs && 4 * width <= std::min(elements_, window_)) return FoldRows(width);
    if (split_.inner > 4) return FoldRuns();
    return std::nullopt;
  }

 private:
  // The part of the source that one dispatch binds. Positions in the kernel count from `start`.
  struct Window {
    int64_t start;
    int64_t elements;
    BufferRef buffer;
  };

  Window WindowOver(int64_t begin, int64_t end) const {
    const int64_t start = RoundDown(begin, 2 * device_.binding_alignment);
    const int64_t count = std::min(end, elements_) - start;
    const int bytes = BitsOf(source_.type) / 8;
    return {start, count, source_.buffer.Window(start * bytes, RoundUp(count * bytes, 4))};
  }

  F32 Load(const Memory& data, U32 vector) const {
    const int words = lanes_ / ElementsPerWord(source_.type);
    data.PrefetchAhead(vector * words, words);
    return F32(LoadVector(data, source_.type, vector, lanes_));
  }

  // The vector that the window ends in, with NaN in the lanes that do not exist.
  F32 LoadLastVector(Kernel& k, const Memory& data, U32 count) const {
    const U32 positions = count / lanes_ * lanes_ + k.Ramp(lanes_);
    const F32 x = Generate(
        lanes_, [&](int i) { return F32(LoadElement(data, source_.type, Min(positions[i], count - 1))); });
    return Select(positions < count, x, kNan);
  }

  // For short runs. Sees the source as rows of `width` elements, in which each column stays in one channel,
  // and turns each slab of rows into two.
  absl::StatusOr<RangeSource> FoldRows(int64_t width) {
    // Eight neighbours read 128 adjacent bytes; the rest of a group stands above one another.
    const int across = cooperative_ ? std::min(group_size_, 8) : group_size_;
    const int64_t wanted_rows =
        cooperative_ ? 16 * group_size_ / across : std::clamp<int64_t>((1 << 14) / width, 16, 256);
    if (cooperative_)
      width *= std::clamp<int64_t>(elements_ / (width * wanted_rows), 1, CeilDiv(across * lanes_, width));
    const int64_t rows =
        std::min({std::max<int64_t>(wanted_rows, 4), CeilDiv(elements_, width), window_ / width});
    const int team = std::min<int>(group_size_ / across, std::bit_floor<uint64_t>(rows / 2));
    const int64_t slabs = CeilDiv(elements_, rows * width);
    const int64_t columns = width / lanes_;
    const BufferRef output = plan_.AddScratch(4 * 2 * slabs * width);

    const int64_t slabs_per_window = window_ / (rows * width);
    for (int64_t first_slab = 0; first_slab < slabs; first_slab += slabs_per_window) {
      const int64_t items = std::min(slabs - first_slab, slabs_per_window) * columns;
      const int64_t begin = first_slab * rows * width;
      const Window window = WindowOver(begin, begin + slabs_per_window * rows * width);
      Kernel k("range_of_rows", device_.target, group_size_);
      const Memory data = k.Input("data");
      const Memory ends = k.Output("ends");
      const int items_per_group = group_size_ / team;
      const U32 item = k.GroupIndex() * items_per_group + (k.LocalIndex() & (items_per_group - 1));
      const U32 member = k.LocalIndex() / items_per_group;
      const Bool is_real = item < k.Size("items", items);
      const Divisor row(k, "columns", columns);
      const U32 slab = row.Quotient(item);
      const U32 column = item - slab * row.value();
      const U32 count = k.Size("elements", window.elements);
      const RunningRange range(k, lanes_);
      k.If(is_real, [&] {
        const U32 slab_vectors = k.Size("slab_vectors", rows * columns);
        const U32 top = k.Size("first_vector", (begin - window.start) / lanes_) + slab * slab_vectors;
        const U32 whole = count / lanes_;
        k.For(top + member * row.value() + column, Min(top + slab_vectors, whole), row.value() * team,
              [&](U32 vector) { range.Add(Load(data, vector)); });
        k.If(whole < top + slab_vectors && column == row.Remainder(whole - top),
             [&] { range.Add(LoadLastVector(k, data, count)); });
      });
      const KernelRange merged = MergeTeam(k, range.Get(), member, team, items_per_group);
      k.If(is_real && member == 0, [&] {
        const U32 index = (k.Size("first_slab", first_slab) + slab) * 2 * row.value() + column;
        ends.Store(index, AsElements(merged, merged.least));
        ends.Store(index + row.value(), AsElements(merged, merged.greatest));
      });
      RUNG_RETURN_IF_ERROR(plan_.AddStep(k, {window.buffer, output}, items * team));
    }
    return RangeSource{output,
                       DataType::kFloat32,
                       {2 * slabs * width / (split_.channels * split_.inner), split_.channels, split_.inner}};
  }

  // For long runs, the stretches of adjacent elements in one channel. Turns each segment of a run into two
  // elements.
  absl::StatusOr<RangeSource> FoldRuns() {
    const int team = cooperative_ ? std::clamp<int64_t>(std::bit_floor<uint64_t>(split_.inner / (4 * lanes_)),
                                                        1, group_size_)
                                  : 1;
    const int64_t usual_length = team * lanes_ * (cooperative_ ? 8 : 256);
    const int64_t length = split_.inner <= 2 * usual_length ? split_.inner : usual_length;
    const int64_t segments = CeilDiv(split_.inner, length);
    const int64_t all_items = split_.outer * split_.channels * segments;
    const BufferRef output = plan_.AddScratch(4 * 2 * all_items);
    const auto begin_of = [&](int64_t item) {
      return item / segments * split_.inner + item % segments * length;
    };

    for (int64_t first_item = 0; first_item < all_items; first_item += window_ / length) {
      const int64_t items = std::min(all_items - first_item, window_ / length);
      const Window window = WindowOver(begin_of(first_item), begin_of(first_item + items));
      Kernel k("range_of_runs", device_.target, group_size_);
      const Memory data = k.Input("data");
      const Memory ends = k.Output("ends");
      const U32 member = k.LocalIndex() & (team - 1);
      const U32 item =
          k.Size("first_item", first_item) + k.GroupIndex() * (group_size_ / team) + k.LocalIndex() / team;
      const Bool is_real = item < k.Size("end_item", first_item + items);
      const RunningRange range(k, lanes_);
      k.If(is_real, [&] {
        const Divisor per_run(k, "segments", segments);
        const U32 in_run = per_run.Remainder(item) * k.Size("length", length);
        const U32 inner = k.Size("inner", split_.inner);
        const U32 begin = per_run.Quotient(item) * inner + in_run - k.Size("window_start", window.start);
        const U32 size = Min(k.Size("length", length), inner - in_run);
        const auto add = [&](U32 vector, F32 x) {
          range.Add(Select(vector * lanes_ - begin + k.Ramp(lanes_) < size, x, kNan));
        };
        const U32 count = k.Size("elements", window.elements);
        const U32 whole = count / lanes_;
        const U32 end_vector = (begin + size + (lanes_ - 1)) / lanes_;
        k.For(begin / lanes_ + member, Min(end_vector, whole), team,
              [&](U32 vector) { add(vector, Load(data, vector)); });
        k.If(whole < end_vector, [&] { add(whole, LoadLastVector(k, data, count)); });
      });
      const KernelRange lanes = range.Get();
      const KernelRange own = {ReduceLanes(lanes.least, [](F32 a, F32 b) { return Min(a, b); }),
                               ReduceLanes(lanes.greatest, [](F32 a, F32 b) { return Max(a, b); })};
      const KernelRange merged = MergeTeam(k, own, member, team, 1);
      k.If(is_real && member == 0, [&] {
        ends.Store(item, Generate(2, [&](int end) {
                     return AsElements(merged, end == 0 ? merged.least : merged.greatest);
                   }));
      });
      RUNG_RETURN_IF_ERROR(plan_.AddStep(k, {window.buffer, output}, items * team));
    }
    return RangeSource{output, DataType::kFloat32, {split_.outer, split_.channels, 2 * segments}};
  }

  const RangeSource& source_;
  const AxisSplit& split_;
  const DeviceInfo& device_;
  Plan& plan_;
  bool cooperative_;
  int group_size_;
  int lanes_;
  int64_t elements_;
  // The most elements that a dispatch can cover, wherever they start.
  int64_t window_;
};

}  // namespace

absl::StatusOr<RangeSource> PlanRangeReduction(RangeSource source, const DeviceInfo& device,
                                               const Launch& launch, Plan& plan) {
  while (true) {
    RUNG_ASSIGN_OR_RETURN(const std::optional<RangeSource> smaller,
                          Reducer(source, device, launch, plan).Shrink());
    if (!smaller) return source;
    source = *smaller;
  }
}

KernelRange FinishRange(Kernel& k, const RangeSource& source, U32 channel) {
  const Memory data = k.Input("data");
  const auto [outer, channels, inner] = source.split;
  const U32 run_length = k.Size("inner", inner);
  const RunningRange range(k, 1);
  k.For(channel * run_length, k.Size("elements", outer * channels * inner), k.Size("row", channels * inner),
        [&](U32 run) {
          k.For(run, run + run_length, 1,
                [&](U32 position) { range.Add(F32(LoadElement(data, source.type, position))); });
        });
  return range.Get();
}

}  // namespace rung
