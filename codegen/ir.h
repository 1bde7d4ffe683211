#pragma once

#include <cstdint>
#include <string>
#include <vector>

// A kernel as plain data: a flat list of instructions in which kIf and kFor open blocks that kEnd closes.
// Tasks build it through Kernel; only passes, printers and back ends read it.

namespace rung {

// A matrix is of Target::matrix, and belongs to a whole subgroup. It counts as one lane.
enum class Scalar { kF32, kI32, kU32, kBool, kLeftMatrix, kRightMatrix, kSumMatrix };

struct Type {
  Scalar scalar = Scalar::kU32;
  // A power of two; 0 for an instruction that has no value.
  int lanes = 0;

  bool operator==(const Type&) const = default;
};

inline constexpr int kMaxLanes = 16;
// With Features::clang_builtins a value may be this wide, so that bytes fill a CPU's registers.
inline constexpr int kWideLanes = 64;

enum class Op {
  kConstant,  // literals: the bits of each lane
  kUniform,   // literal: an index into KernelCode::uniforms
  kLocalIndex,
  kGroupIndex,
  kSubgroupIndex,

  // Lane by lane, on operands of equal width.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kSquareRoot,
  kFusedMultiplyAdd,
  kMultiplyHigh,
  kNegate,
  kAbs,
  kMin,
  kMax,
  kFloor,
  kTruncate,
  kRoundEven,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kLess,
  kLessEqual,
  kEqual,
  kNotEqual,
  kBoth,
  kEither,
  kNot,
  kSelect,
  kConvert,
  kBitcast,
  kHalfToFloat,
  kFloatToHalf,
  kDot,        // operands: bytes, bytes, sums, and for DotLess a zero point in both halves of a word
  kPickBytes,  // operands: a table of 256 bytes in four vectors, and words of indices
  kPickNear,   // operands: words of bytes, and of indices into the same 16 bytes; past those it gives 0
  kPickWords,  // operands: a table of 32 words in two vectors, and indices
  kPermute,    // the first operand's lanes, in the order that the second gives

  kShuffle,  // literals: the operand's lane for each lane of the result
  kConcat,
  kMatrixTile,  // see MatrixTiles in dot.h
  kUnpack,      // words to their 8- or 16-bit fields, extended as the result's type says
  kPack,
  kZeroMatrix,
  kMultiplyMatrices,  // operands: left, right, and sums to add to

  // The literal is an index into KernelCode::memories.
  kLoad,           // operands: an index in vectors of the result's width, and in OpenCL maybe an offset
  kLoadUnaligned,  // operand: an index, counted in words
  kLoadBytes,      // operands: a word, and how many bytes after it the load starts
  kLoadMatrix,     // operands: its first word, and the words from one line to the next
  kRead,           // operand: a kDeclare

  // From here on, instructions have effects.
  kStore,           // operands: an index as for kLoad, and the value
  kStoreUnaligned,  // operands: an index, counted in words, and the value
  kStoreBytes,      // operands: an index, counted in bytes, and the words
  kStoreByte,       // operands: likewise, and a word whose lowest byte is stored
  kStoreMatrix,     // operands: its first word, the sums, and the words from one row to the next
  kPrefetch,        // operand: an index, counted in words
  kDeclare,         // operand: the first value
  kWrite,           // operands: a kDeclare, and the value
  kIf,
  kElse,
  kFor,  // operands: begin, end, and a step or a kDeclare that holds it; its value is the counter
  kEnd,
  kBarrier,
};

inline bool IsLanewise(Op op) { return op >= Op::kAdd && op <= Op::kPermute; }
inline bool IsLoad(Op op) { return op >= Op::kLoad && op <= Op::kLoadMatrix; }
inline bool IsStore(Op op) { return op >= Op::kStore && op <= Op::kStoreMatrix; }
inline bool IsMemoryAccess(Op op) { return IsLoad(op) || IsStore(op) || op == Op::kPrefetch; }
inline bool HasEffect(Op op) { return op >= Op::kStore; }

struct Instruction {
  Op op = Op::kEnd;
  Type type;
  // Positions of earlier instructions.
  std::vector<int> operands;
  std::vector<uint32_t> literals;
};

// An array of 32-bit words.
struct MemoryDecl {
  enum class Kind { kInput, kOutput, kShared };

  std::string name;
  Kind kind = Kind::kInput;
  // A shared array is `count` vectors of `lanes` words, and is accessed at that width only.
  int count = 0;
  int lanes = 0;

  bool is_buffer() const { return kind != Kind::kShared; }
};

// A 32-bit argument. Its value is no part of the source, so changing it compiles nothing.
struct UniformDecl {
  std::string name;
  Scalar scalar = Scalar::kU32;
  uint32_t bits = 0;
};

// An OpenCL kernel takes so many uniforms in each argument, as a driver pays for each argument at each
// launch.
inline constexpr int kUniformsPerArgument = 16;

struct KernelCode {
  std::string name;
  int group_size = 1;
  // Buffers are bound in this order.
  std::vector<MemoryDecl> memories;
  // The first is added to the group index, so that the runtime can launch a grid in parts.
  std::vector<UniformDecl> uniforms = {{"first_group"}};
  std::vector<Instruction> instructions;

  std::vector<uint32_t> UniformBits() const {
    std::vector<uint32_t> bits(uniforms.size());
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = uniforms[i].bits;
    return bits;
  }

  int BufferCount() const {
    int count = 0;
    for (const MemoryDecl& memory : memories) count += memory.is_buffer() ? 1 : 0;
    return count;
  }

  // Returns the new instruction's position.
  int Append(Instruction instruction) {
    instructions.push_back(std::move(instruction));
    return static_cast<int>(instructions.size()) - 1;
  }

  int AppendIndexConstant(uint32_t value) { return Append({Op::kConstant, {Scalar::kU32, 1}, {}, {value}}); }
  int AppendIndexArithmetic(Op op, int a, int b) { return Append({op, {Scalar::kU32, 1}, {a, b}}); }
};

}  // namespace rung
