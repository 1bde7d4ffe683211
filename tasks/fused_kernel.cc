#include <rung/tasks/fused_kernel.h>

#include <rung/codegen/packing.h>
#include <rung/tasks/element_access.h>

#include <numeric>

namespace rung {
namespace {

// A kernel is named after this many of its formulas.
constexpr size_t kNamedFormulas = 4;
// So few elements are not worth the code for whole vectors beside that for the end.
constexpr int64_t kFewElements = 256;
// So many repay the compiling of a longer kernel.
constexpr int64_t kManyElements = 1 << 16;
// Finding where a shorter stretch ends would cost more than taking its elements apart.
constexpr int kShortestStretch = 8;

std::string KernelName(const Expression& expression) {
  std::string name = expression.nodes[0].formula.name;
  for (size_t i = 1; i < std::min(expression.nodes.size(), kNamedFormulas); ++i)
    absl::StrAppend(&name, "_", expression.nodes[i].formula.name);
  return name;
}

// The longest vector that fits nearly everywhere between a formula's cuts.
int64_t UsualRun(const std::vector<int64_t>& parts) {
  // An element on its own takes about as long as a vector.
  for (int64_t run = kWideLanes; run > 1; run /= 2) {
    int64_t surplus = 0;
    for (const int64_t width : parts) surplus += width < run ? -width : width / run;
    if (surplus >= 0) return run;
  }
  return 1;
}

// What a schedule is chosen by.
struct Survey {
  explicit Survey(const Expression& expression) {
    for (const int output : expression.outputs) {
      const DataType type = expression.DefOf(output).type;
      unit = std::max(unit, ElementsPerWord(type));
      has_bytes = has_bytes && BitsOf(type) == 8;
    }
    const std::vector<bool> in_place = ReadInPlace(expression);
    for (size_t i = 0; i < expression.nodes.size(); ++i) {
      const Formula& formula = expression.nodes[i].formula;
      row_divisor = std::gcd(row_divisor, formula.row_width);
      has_loop = has_loop || formula.has_long_loop;
      if (formula.row_width == 0) continue;
      const std::vector<int64_t>& parts = formula.parts;
      run = std::min(run, parts.empty() ? formula.row_width : UsualRun(parts));
      const int64_t own = parts.empty() ? formula.row_width : std::reduce(parts.begin(), parts.end());
      if (in_place[expression.inputs.size() + i]) width = width == 0 ? own : std::min(width, own);
      for (const int operand : expression.nodes[i].operands)
        jumps_far = jumps_far || (formula.jumps && !formula.has_long_loop &&
                                  expression.DefOf(operand).device_bytes() >= 4 * kStreamBytes);
    }
    const int64_t elements = expression.DefOf(expression.outputs[0]).shape.elements();
    for (const Operand& input : expression.inputs) {
      if (input.shape.elements() <= elements) continue;
      has_loop = true;
      has_bytes = has_bytes || BitsOf(input.type) == 8;
      work = std::max(work, input.shape.elements());
    }
  }

  // The fewest elements that fill whole words of every output.
  int unit = 1;
  // Whether the outputs are bytes, or what a loop reads.
  bool has_bytes = true;
  // Of all widths and cuts; 0 if there is none.
  int64_t row_divisor = 0;
  // Most elements lie in so many adjacent columns of every formula.
  int64_t run = INT32_MAX;
  // Of the narrowest rows that the outputs themselves are seen as; 0 if there are none.
  int64_t width = 0;
  // Whether rows are read out of order from a tensor that no cache holds.
  bool jumps_far = false;
  bool has_loop = false;
  // The elements of the largest input, if that is larger than the outputs.
  int64_t work = 0;
};

class FusedKernel {
 public:
  FusedKernel(const Expression& expression, const Evaluator::Window& window, const DeviceInfo& device,
              const Launch& launch, Plan& plan)
      : launch_(launch),
        survey_(expression),
        count_(window.count),
        k_(KernelName(expression), device.target, launch.group_size),
        evaluator_(k_, expression, {.branches = !launch.cooperative, .window = window}, plan, bindings_),
        start_(k_.Size("start", window.start)) {
    for (const int value : expression.outputs) {
      const TensorDef& def = expression.DefOf(value);
      const int index = static_cast<int>(outputs_.size());
      outputs_.push_back({k_.Output(absl::StrCat("output", index)), def.type});
      bindings_.push_back(BufferRef::Output(index, def).Elements(window.start, window.count, def.type));
    }
  }

  absl::Status AddTo(Plan& plan) {
    const int64_t invocations = GoesByStretches() ? MapStretches() : MapVectors();
    return plan.AddStep(k_, std::move(bindings_), invocations);
  }

 private:
  struct Output {
    Memory memory;
    DataType type;
  };

  bool GoesByStretches() const {
    // lavapipe would cut the loops short.
    if (launch_.cooperative || k_.target().language != Language::kOpenCl) return false;
    if (survey_.width == 0 || survey_.run < kShortestStretch) return false;
    for (const Output& output : outputs_) {
      if (!CanStoreAnywhere(k_.features(), output.type)) return false;
    }
    if (survey_.row_divisor % 8 != 0) return count_ > kFewElements;
    // Where a row is a few whole vectors, each may as well find it anew.
    return count_ >= kManyElements && (survey_.jumps_far || survey_.row_divisor > 3 * LanesOfVectors());
  }

  // Wider than the launch asks, where bytes then fill a CPU's registers or a long chain runs side by side.
  int MostLanes() const {
    const bool is_wide =
        !launch_.cooperative && launch_.lanes == kMaxLanes && std::max(count_, survey_.work) >= kManyElements;
    return std::max(is_wide ? WidestLanes(k_.features()) : launch_.lanes, survey_.unit);
  }

  int MostLanesInRows() const {
    return survey_.has_bytes ? MostLanes() : std::max(launch_.lanes, survey_.unit);
  }

  // The vectors for a CPU's invocation.
  int64_t VectorsEach(int64_t vectors, int lanes) const {
    // lavapipe counts the turns of nested loops together.
    if (survey_.has_loop && k_.target().language == Language::kGlsl) return 1;
    return StretchOf(launch_, vectors, std::min(64 * kMaxLanes / lanes, 64) * launch_.repeats);
  }

  // An invocation walks its elements stretch by stretch, a stretch being as many as lie in one row of every
  // formula. Its last vector overlaps the one before, so no row need be whole vectors, nor even whole words.
  int64_t MapStretches() {
    int lanes = std::min<int>(MostLanesInRows(), std::bit_floor<uint64_t>(survey_.run));
    while (lanes > kMaxLanes &&
           RoundUp(survey_.run, lanes) > RoundUp(survey_.run, kMaxLanes) + survey_.run / 8)
      lanes /= 2;
    const int64_t wanted = VectorsEach(count_ / lanes, lanes) * lanes;
    const int64_t whole_rows = std::lcm(survey_.width, survey_.unit);
    const int64_t span = whole_rows <= wanted ? RoundUp(wanted, whole_rows) : wanted;
    const U32 elements = k_.Size("elements", count_);
    const U32 first = Min(k_.GlobalIndex() * k_.Size("span", span), elements);
    const U32 end = Min(first + k_.Size("span", span), elements);
    // Each stretch waits for the length of the one before, so every row starts afresh.
    const U32 pace = k_.Size("pace", whole_rows <= wanted ? survey_.width : span);
    k_.For(first, end, pace, [&](U32 row) {
      if (survey_.jumps_far) LookAhead(row);
      const U32 row_end = Min(row + pace, end);
      const Variable<uint32_t> length = k_.Declare(U32(0));
      k_.For(row, row_end, length, [&](U32 begin) {
        length.Set(row_end - begin);
        evaluator_.Evaluate({.first = start_ + begin, .stretch = {{start_ + begin, length}}});
        const U32 size = length.Get();
        k_.If(
            size >= lanes, [&] { MapStretch(begin, size, lanes); }, [&] { MapStretch(begin, size, 1); });
      });
    });
    k_.If(first < end && end == elements, [&] {
      for (const Output& output : outputs_) ClearPadding(output.memory, output.type, elements);
    });
    return CeilDiv(count_, span);
  }

  void LookAhead(U32 row) {
    constexpr int64_t kRowsAhead = 12;
    const U32 ahead = k_.Size("ahead", std::min(kRowsAhead * survey_.width, count_));
    const U32 start = start_ + Min(row + ahead, k_.Size("elements", count_) - 1);
    const auto prefetched = static_cast<int>(std::min<int64_t>(RoundUp(survey_.width, 32), 128));
    evaluator_.Evaluate({.first = start, .stretch = {{.start = start, .prefetched = prefetched}}});
  }

  void MapStretch(U32 begin, U32 size, int lanes) {
    k_.ForAtLeastOnce(0, (size + (lanes - 1)) / lanes, [&](U32 turn) {
      const U32 first = begin + (lanes == 1 ? turn : Min(turn * lanes, size - lanes));
      const std::vector<U32> results =
          evaluator_.Evaluate({.first = start_ + first, .run = lanes, .stretch = {{start_ + begin}}});
      for (size_t i = 0; i < outputs_.size(); ++i)
        StoreElements(outputs_[i].memory, outputs_[i].type, first, results[i]);
    });
  }

  // Narrower vectors are worth it if they never straddle a row.
  int LanesOfVectors() const {
    if (!survey_.has_loop && survey_.row_divisor % MostLanes() == 0) return MostLanes();
    const int widest = survey_.row_divisor == 0 ? std::max(launch_.lanes, survey_.unit) : MostLanesInRows();
    const int fitting = static_cast<int>(std::gcd<int64_t>(widest, survey_.row_divisor));
    if (fitting >= kMaxLanes) return fitting;
    // Where rows are long, a CPU takes the few vectors that straddle them apart.
    if (!launch_.cooperative && survey_.row_divisor >= (fitting < 8 ? 2 : 16) * widest) return widest;
    if (fitting >= std::max(survey_.unit, std::min(widest, 4))) return fitting;
    return launch_.cooperative ? std::max(std::min(widest, 4), survey_.unit) : widest;
  }

  // Vectors stand at multiples of their length, whatever rows they straddle.
  int64_t MapVectors() {
    const int lanes = LanesOfVectors();
    const int64_t vectors = count_ % lanes != 0 && count_ <= kFewElements ? 0 : count_ / lanes;
    const int64_t repeats = launch_.cooperative ? launch_.repeats : VectorsEach(vectors, lanes);
    const int64_t units = CeilDiv(count_ - vectors * lanes, survey_.unit);
    const int64_t invocations =
        RoundUp(std::max(CeilDiv(vectors, repeats), launch_.cooperative ? units : 1), launch_.group_size);
    const auto map = [&](U32 vector) {
      const std::vector<U32> results = evaluator_.Evaluate({start_ + vector * lanes, lanes, lanes});
      for (size_t i = 0; i < outputs_.size(); ++i)
        outputs_[i].memory.Store(vector, Pack(results[i], BitsOf(outputs_[i].type)));
    };
    if (vectors > 0 && launch_.cooperative && repeats == 1) {
      k_.If(k_.GlobalIndex() < k_.Size("vectors", vectors), [&] { map(k_.GlobalIndex()); });
    } else if (vectors > 0) {
      const int stride = launch_.cooperative ? launch_.group_size : 1;
      const U32 span = k_.Size("span", repeats * stride);
      const U32 first =
          launch_.cooperative ? k_.GroupIndex() * span + k_.LocalIndex() : k_.GlobalIndex() * span;
      k_.For(first, Min(first + span, k_.Size("vectors", vectors)), stride, map);
    }
    if (units > 0) {
      k_.For(k_.Size("rest", vectors * lanes) + Min(k_.GlobalIndex(), kFewElements) * survey_.unit,
             k_.Size("elements", count_),
             k_.Size("rest_step", std::min(invocations, kFewElements) * survey_.unit),
             [&](U32 first) { MapUnit(first); });
    }
    return invocations;
  }

  // After the last whole vector it goes word by word, so that nothing past a tensor is touched.
  void MapUnit(U32 first) {
    const U32 count = k_.Size("elements", count_);
    const U32 positions = first + k_.Ramp(survey_.unit);
    const std::vector<U32> results = evaluator_.Evaluate({start_ + Min(positions, count - 1)});
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const int per_word = ElementsPerWord(outputs_[i].type);
      const U32 words = Pack(Select(positions < count, results[i], 0), BitsOf(outputs_[i].type));
      for (int word = 0; word < words.lanes(); ++word)
        k_.If(first + word * per_word < count,
              [&] { outputs_[i].memory.Store(first / per_word + word, words[word]); });
    }
  }

  const Launch& launch_;
  Survey survey_;
  int64_t count_;
  Kernel k_;
  std::vector<BufferRef> bindings_;
  Evaluator evaluator_;
  U32 start_;
  std::vector<Output> outputs_;
};

}  // namespace

absl::Status AddFusedKernel(const Expression& expression, const Evaluator::Window& window,
                            const DeviceInfo& device, const Launch& launch, Plan& plan) {
  return FusedKernel(expression, window, device, launch, plan).AddTo(plan);
}

}  // namespace rung
