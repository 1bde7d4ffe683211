#include <rung/tasks/positions.h>

#include <rung/codegen/integer_primitives.h>
#include <rung/codegen/packing.h>
#include <rung/codegen/pick.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/fields.h>

#include <numeric>

namespace rung {

Positions Positions::Plus(U32 offset, int64_t multiple) const {
  if (offset.lanes() > 1) return {Each() + offset};
  Positions moved = {first + offset, run, static_cast<int>(std::gcd<int64_t>(alignment, multiple))};
  if (stretch) moved.stretch = {stretch->start + offset, stretch->length, stretch->prefetched};
  return moved;
}

U32 LoadWords(const Memory& tensor, DataType type, const Positions& at) {
  const int per_word = ElementsPerWord(type);
  const int count = at.run / per_word;
  if (at.alignment % at.run == 0) return tensor.Load(at.first / at.run, count);
  if (at.alignment % per_word == 0) return tensor.LoadUnaligned(at.first / per_word, count);
  return LoadWordsFrom(tensor, type, at.first, count);
}

U32 LoadBits(const Memory& tensor, DataType type, const Positions& at) {
  const int per_word = ElementsPerWord(type);
  if (at.run == 1 || at.run < per_word) return FieldsOf(tensor.Gather(at.Each() / per_word), type, at.Each());
  const U32 words = LoadWords(tensor, type, at);
  return IsSigned(type) ? Bitcast<U32>(UnpackSigned(words, BitsOf(type)))
                        : UnpackUnsigned(words, BitsOf(type));
}

U32 LoadScattered(const Memory& tensor, DataType type, int64_t words, const std::string& name,
                  const Positions& at) {
  Kernel& k = at.first.kernel();
  const int per_word = ElementsPerWord(type);
  const int per_vector = per_word * kMaxLanes;
  const int64_t elements = words * per_word;
  // `count` elements from `first` on exist, and are whole vectors. Only bytes may start within a word.
  const auto pick = [&](U32 positions, U32 first, int64_t count) {
    if (BitsOf(type) != 8)
      return FieldsOf(PickWords(tensor, first / per_word, count / per_word, (positions - first) / per_word),
                      type, positions);
    const U32 bytes = PickBytes(tensor, first, count, positions - first);
    return IsSigned(type) ? Bitcast<U32>(Bitcast<I32>(bytes << 24) >> 24) : bytes;
  };
  const auto can_pick = [&](int64_t count) {
    return count <= elements && PicksQuickly(k.features(), at.lanes(), count, BitsOf(type));
  };
  const int whole = BitsOf(type) == 8 ? 1 : per_word;
  if (at.near) {
    const int64_t count = RoundUp(at.near->count + whole - 1, per_vector);
    if (can_pick(count))
      return pick(
          at.first,
          Min(at.near->first / whole * whole, k.Size(absl::StrCat(name, "_last", count), elements - count)),
          count);
  }
  if (elements % per_vector == 0 && can_pick(elements)) return pick(at.first, k.Constant(U32(0)), elements);
  if (!can_pick(per_vector)) return LoadBits(tensor, type, at);
  return InParts(at.first, [&](U32 positions) {
    const U32 first = Min((Max(positions[0] / per_word, 2) - 2) * per_word,
                          k.Size(name + "_last_vector", elements - per_vector));
    const Variable<uint32_t> bits = k.Declare(positions);
    k.If(
        ReduceLanes(positions - first, std::bit_or<>()) < per_vector,
        [&] { bits.Set(pick(positions, first, per_vector)); },
        [&] { bits.Set(LoadBits(tensor, type, {positions})); });
    return bits.Get();
  });
}

Strides Strides::Dense(const Shape& shape) { return Broadcast(shape, shape); }

Strides Strides::Broadcast(const Shape& input, const Shape& output) {
  Strides strides = {{output.dims().begin(), output.dims().end()}, std::vector<int64_t>(output.rank())};
  int64_t step = 1;
  for (int from = input.rank() - 1, to = output.rank() - 1; from >= 0; --from, --to) {
    if (input[from] == output[to]) strides.steps[to] = step;
    step *= input[from];
  }
  return strides;
}

Strides Strides::Merged() const {
  Strides merged = {.offset = offset};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (!merged.dims.empty() && merged.steps.back() == steps[axis] * dims[axis]) {
      merged.dims.back() *= dims[axis];
      merged.steps.back() = steps[axis];
    } else {
      merged.dims.push_back(dims[axis]);
      merged.steps.push_back(steps[axis]);
    }
  }
  return merged;
}

bool Strides::IsIdentity() const {
  const Strides merged = Merged();
  return offset == 0 && (merged.dims.empty() || (merged.dims.size() == 1 && merged.steps[0] == 1));
}

bool Strides::HasNarrowRows() const {
  return dims.size() > 1 && dims.back() < 8 && dims.back() != 4 && steps.back() >= 0 && steps.end()[-2] >= 0;
}

int64_t Strides::RowWidth() const {
  const Strides merged = Merged();
  if (merged.HasNarrowRows()) return merged.dims.size() > 2 ? merged.dims.back() * merged.dims.end()[-2] : 0;
  return merged.dims.size() > 1 ? merged.dims.back() : 0;
}

U32 Strides::Locate(Kernel& k, const std::string& name, U32 index, int axes) const {
  U32 position = k.Size(name + "_offset", offset);
  for (int axis = axes - 1; axis >= 0; --axis) {
    U32 coordinate = index;
    if (axis > 0) {
      const Divisor size(k, absl::StrCat(name, "_size", axis), dims[axis]);
      index = size.Quotient(coordinate);
      coordinate = coordinate - index * size.value();
    }
    // A step backwards wraps.
    if (steps[axis] != 0)
      position = position + coordinate * k.Uniform(absl::StrCat(name, "_step", axis),
                                                   static_cast<uint32_t>(steps[axis]));
  }
  return position;
}

int64_t Strides::Locate(int64_t position) const {
  int64_t result = offset;
  for (int axis = static_cast<int>(dims.size()) - 1; axis >= 0; --axis) {
    result += position % dims[axis] * steps[axis];
    position /= dims[axis];
  }
  return result;
}

}  // namespace rung
