#pragma once

#include <rung/base/status.h>
#include <rung/codegen/ir.h>
#include <rung/codegen/target.h>
#include <rung/codegen/value.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace rung {

// Some drivers cut an invocation's loops short after 65535 turns in all. This leaves some to spare.
inline constexpr int64_t kMostTurns = 60000;

// A buffer or a shared array, seen as vectors of 32-bit words. Nothing checks an index at run time.
class Memory {
 public:
  Memory() = default;

  // Words [index * lanes, (index + 1) * lanes).
  U32 Load(U32 index, int lanes = 1) const;
  void Store(U32 index, U32 words) const;
  // Load(first + offset, lanes) where that sum does not wrap, so that a compiler can keep a pointer to
  // `first`.
  U32 LoadAfter(U32 first, U32 offset, int lanes = 1) const;

  // Words [first_word, first_word + lanes) of a buffer. Fast on a CPU only.
  U32 LoadUnaligned(U32 first_word, int lanes) const;
  void StoreUnaligned(U32 first_word, U32 words) const;

  // Words from any byte of a buffer on. Only the words that hold those bytes are touched. The bytes are
  // counted from `after_word`, to which a compiler can keep a pointer.
  U32 LoadBytes(U32 first_byte, int lanes, U32 after_word = 0) const;
  // The same from any field of so many bits.
  U32 LoadFields(U32 first, int bits, int lanes, U32 after_word = 0) const;
  // Stores the low `bits` of each lane side by side, from a byte on. They are 8, 16 or 32, and the lanes are
  // one or fill whole words. It needs StoresBytes.
  void StoreFields(U32 first_byte, U32 fields, int bits) const;

  // Tells a CPU that this word will soon be loaded. It may lie past the buffer.
  void Prefetch(U32 word) const;
  // Tells a CPU that a stream through this buffer has reached these words. With much arithmetic in
  // flight, it would not run far enough ahead by itself.
  void PrefetchAhead(U32 first_word, int lanes) const;

  // One word for each lane of `indices`.
  U32 Gather(U32 indices) const;

  // For primitives. Cooperative matrices in a shared array of words, whose lines are `stride` words apart.
  AnyValue LoadMatrix(Scalar kind, U32 first_word, U32 stride) const;
  void StoreMatrix(U32 first_word, U32 stride, const AnyValue& sums) const;

 private:
  friend class Kernel;
  Memory(Kernel* kernel, uint32_t index) : kernel_(kernel), index_(index) {}

  Kernel* kernel_ = nullptr;
  uint32_t index_ = 0;
};

template <typename T>
class Variable;

// Builds one kernel over a one-dimensional grid of work groups. A C++ loop around these calls unrolls; For
// runs on the device. Misuse that C++ cannot see (a value used outside its block, unequal widths) is
// reported by Finish.
class Kernel {
 public:
  // Names are ASCII letters, digits and single underscores, and start with a letter.
  Kernel(std::string name, const Target& target, int group_size);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  const Target& target() const { return target_; }
  const Features& features() const { return target_.features; }
  int group_size() const { return code_.group_size; }

  // Buffers are bound in the order of these calls.
  Memory Input(std::string name);
  Memory Output(std::string name);
  // `count` vectors of `lanes` words for each work group.
  Memory Shared(std::string name, int count, int lanes = 1);

  // An argument. Asking again for a name gives the same argument, and must give it the same value.
  template <Number T>
  Value<T> Uniform(const std::string& name, T value) {
    return Value<T>(Uniform(name, kScalarOf<T>, std::bit_cast<uint32_t>(value)));
  }
  // A size or position from 0 to 2^32 - 1, as an argument.
  U32 Size(const std::string& name, int64_t value);

  // While it lasts, the names of uniforms get this prefix, so that fused functions do not clash.
  class Scope {
   public:
    Scope(Kernel& k, std::string prefix) : k_(k), outer_(std::exchange(k.prefix_, std::move(prefix))) {}
    Scope(const Scope&) = delete;
    ~Scope() { k_.prefix_ = std::move(outer_); }

   private:
    Kernel& k_;
    std::string outer_;
  };

  // A literal as a value of this kernel. Any other value is returned as it is.
  template <typename T>
  Value<T> Constant(Value<T> literal) {
    return Value<T>(AnyValue{this, IdOf(literal.any()), literal.any().type});
  }
  // The constant first, first + step, first + 2 * step, ...
  U32 Ramp(int lanes, uint32_t first = 0, uint32_t step = 1);

  U32 LocalIndex();
  U32 GroupIndex();
  U32 GlobalIndex();

  // A variable as wide as its first value.
  template <Number T>
  Variable<T> Declare(Value<T> first) {
    return Variable<T>(Append(Op::kDeclare, first.any().type, {first.any()}));
  }

  // `condition` has one lane.
  void If(Bool condition, const std::function<void()>& then,
          const std::function<void()>& otherwise = nullptr);
  // Calls `body` once, with the counter: begin, begin + step, ... while below `end`.
  void For(U32 begin, U32 end, U32 step, const std::function<void(U32)>& body);
  // Likewise, where the body sets the step.
  void For(U32 begin, U32 end, const Variable<uint32_t>& step, const std::function<void(U32)>& body);
  // Likewise with a step of 1, where `begin` is below `end`. What the body computes alike on every turn,
  // outside any inner block, moves before the loop. Compilers cannot do that for loads.
  void ForAtLeastOnce(U32 begin, U32 end, const std::function<void(U32)>& body);
  // Orders the group's accesses to shared arrays. All of the group's invocations must reach it.
  void Barrier();

  // Checks the kernel and hands it over.
  absl::StatusOr<KernelCode> Finish();

  // For primitives.
  AnyValue Append(Op op, Type type, const std::vector<AnyValue>& operands = {},
                  std::vector<uint32_t> literals = {});

  // What `value` was cast from, or else `value`.
  AnyValue BeforeBitcast(const AnyValue& value);

 private:
  AnyValue Uniform(const std::string& name, Scalar scalar, uint32_t bits);
  Memory AddMemory(MemoryDecl memory);
  int IdOf(const AnyValue& value);

  Target target_;
  KernelCode code_;
  absl::Status status_;
  std::string prefix_;
};

// The only mutable thing in a kernel, private to an invocation.
template <typename T>
class Variable {
 public:
  Value<T> Get() const {
    return Value<T>(declaration_.kernel->Append(Op::kRead, declaration_.type, {declaration_}));
  }
  void Set(Value<T> value) const {
    declaration_.kernel->Append(Op::kWrite, {},
                                {declaration_, Broadcast(value.any(), declaration_.type.lanes)});
  }

 private:
  friend class Kernel;
  explicit Variable(const AnyValue& declaration) : declaration_(declaration) {}

  AnyValue declaration_;
};

}  // namespace rung
