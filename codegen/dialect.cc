#include <rung/codegen/dialect.h>

#include <rung/codegen/intrinsics.h>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>

#include <algorithm>
#include <span>

namespace rung {
namespace {

struct Row {
  Op op;
  const char* pattern;
  // Where vectors are written another way than scalars.
  const char* vector_pattern = nullptr;
  const char* helper = "";
};

constexpr Row kCommon[] = {
    {Op::kAdd, "$0 + $1"},         {Op::kSubtract, "$0 - $1"},    {Op::kMultiply, "$0 * $1"},
    {Op::kDivide, "$0 / $1"},      {Op::kSquareRoot, "sqrt($0)"}, {Op::kFusedMultiplyAdd, "fma($0, $1, $2)"},
    {Op::kNegate, "-$0"},          {Op::kMin, "min($0, $1)"},     {Op::kMax, "max($0, $1)"},
    {Op::kFloor, "floor($0)"},     {Op::kTruncate, "trunc($0)"},  {Op::kAnd, "$0 & $1"},
    {Op::kOr, "$0 | $1"},          {Op::kXor, "$0 ^ $1"},         {Op::kShiftLeft, "$0 << $1"},
    {Op::kShiftRight, "$0 >> $1"},
};

constexpr Row kOpenCl[] = {
    {Op::kLocalIndex, "(uint)get_local_id(0)"},
    {Op::kGroupIndex, "(uint)get_group_id(0)"},
    {Op::kMultiplyHigh, "mul_hi($0, $1)"},
    {Op::kAbs, "fabs($0)"},
    {Op::kRoundEven, "rint($0)"},
    {Op::kLess, "$0 < $1"},
    {Op::kLessEqual, "$0 <= $1"},
    {Op::kEqual, "$0 == $1"},
    {Op::kNotEqual, "$0 != $1"},
    {Op::kBoth, "$0 & $1"},
    {Op::kEither, "$0 | $1"},
    {Op::kNot, "!$0"},
    {Op::kSelect, "$0 ? $1 : $2"},
    {Op::kConvert, "convert_$T($0)"},

    {Op::kHalfToFloat, "half_to_float$N($0)", nullptr,
     "float$N half_to_float$N(uint$N bits) {\n"
     "  const ushort$N narrow = convert_ushort$N(bits);\n"
     "  return vload_half$N(0, (const __private half*)&narrow);\n"
     "}\n"},
    {Op::kFloatToHalf, "float_to_half$N($0)", nullptr,
     "uint$N float_to_half$N(float$N x) {\n"
     "  ushort$N narrow;\n"
     "  vstore_half$N_rte(x, 0, (__private half*)&narrow);\n"
     "  return convert_uint$N(narrow);\n"
     "}\n"},
    {Op::kMatrixTile, "matrix_tile($0, $1, $2)", nullptr,
     "int4 matrix_tile(uint4 a, uint2 b, int4 sums) {\n"
     "  int w = sums.s0, x = sums.s1, y = sums.s2, z = sums.s3;\n"
     "  asm volatile(\"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 \"\n"
     "               \"{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};\"\n"
     "               : \"+r\"(w), \"+r\"(x), \"+r\"(y), \"+r\"(z)\n"
     "               : \"r\"(a.s0), \"r\"(a.s1), \"r\"(a.s2), \"r\"(a.s3), \"r\"(b.s0), \"r\"(b.s1));\n"
     "  return (int4)(w, x, y, z);\n"
     "}\n"},
    {Op::kLoadUnaligned, "vload$N(0, $M + $0)"},
    {Op::kStoreUnaligned, "vstore$N($1, 0, $M + $0)"},
    {Op::kBarrier, "barrier(CLK_LOCAL_MEM_FENCE)"},
};

constexpr char kUnalignedType[] = "typedef $T unaligned_$T __attribute__((aligned(4)));\n";

constexpr char kPackedType[] = "typedef $T packed_$T __attribute__((aligned(1)));\n";
static_assert(kUniformsPerArgument == 16);
constexpr char kWordsType[] = "typedef struct { uint s[16]; } Words16;\n\n";
constexpr char kWideTypes[] =
    "#define WIDE(T, N) typedef T T##N __attribute__((ext_vector_type(N)));\n"
    "#define BOTH(T) WIDE(T, 32) WIDE(T, 64)\n"
    "BOTH(char) BOTH(uchar) BOTH(short) BOTH(ushort) BOTH(int) BOTH(uint) BOTH(float)\n\n";

// Takes precedence over kOpenCl with Features::clang_builtins.
constexpr Row kClang[] = {
    {Op::kMultiplyHigh, "($T)(($Ulong)$0 * $1 >> 32)",
     "__builtin_convertvector(__builtin_convertvector($0, $Ulong$N) * __builtin_convertvector($1, $Ulong$N) "
     ">> 32, $T)"},
    {Op::kAbs, "__builtin_elementwise_abs($0)"},
    {Op::kMin, "lesser_$T($0, $1)", nullptr, "$T lesser_$T($T a, $T b) { return a < b ? a : b; }\n"},
    {Op::kMax, "greater_$T($0, $1)", nullptr, "$T greater_$T($T a, $T b) { return a > b ? a : b; }\n"},
    {Op::kFloor, "__builtin_elementwise_floor($0)"},
    {Op::kTruncate, "__builtin_elementwise_trunc($0)"},
    {Op::kRoundEven, "__builtin_elementwise_roundeven($0)"},
    {Op::kHalfToFloat, "half_to_$T($0)", nullptr,
     "$T half_to_$T(uint$N bits) {\n"
     "  typedef _Float16 narrow __attribute__((ext_vector_type(sizeof($T) / 4)));\n"
     "  return __builtin_convertvector(__builtin_astype(__builtin_convertvector(bits, ushort$N), narrow), "
     "$T);\n"
     "}\n"},
    {Op::kFloatToHalf, "float$N_to_half($0)", nullptr,
     "$T float$N_to_half(float$N x) {\n"
     "  typedef _Float16 narrow __attribute__((ext_vector_type(sizeof($T) / 4)));\n"
     "  return __builtin_convertvector(__builtin_astype(__builtin_convertvector(x, narrow), ushort$N), $T);\n"
     "}\n"},
    {Op::kPrefetch, "__builtin_prefetch($M + $0)"},
    {Op::kPermute, "__builtin_shufflevector($0, $1)"},
    {Op::kPickWords, "pick_words($0, $1, $2)", nullptr,
     "uint16 pick_words(uint16 low, uint16 high, uint16 at) {\n"
     "  __asm__(\"vpermi2d %2, %1, %0\" : \"+v\"(at) : \"v\"(low), \"v\"(high));\n"
     "  return at;\n"
     "}\n"},
    {Op::kPickBytes, "pick_bytes($0, $1, $2, $3, $4)", nullptr,
     "uint16 pick_bytes(uint16 a, uint16 b, uint16 c, uint16 d, uint16 at) {\n"
     "  typedef char bytes __attribute__((ext_vector_type(64)));\n"
     "  uint16 low = at, high = at;\n"
     "  __asm__(\"vpermi2b %2, %1, %0\" : \"+v\"(low) : \"v\"(a), \"v\"(b));\n"
     "  __asm__(\"vpermi2b %2, %1, %0\" : \"+v\"(high) : \"v\"(c), \"v\"(d));\n"
     "  return as_uint16(__builtin_astype(at, bytes) < (bytes)0 ? __builtin_astype(high, bytes)\n"
     "                                                          : __builtin_astype(low, bytes));\n"
     "}\n"},
    {Op::kPickNear, "pick_near($0, $1)", nullptr,
     "uint8 pick_near(uint8 table, uint8 at) {\n"
     "  __asm__(\"vpaddusb %2, %1, %0\" : \"=x\"(at) : \"x\"(at), \"x\"((uint8)0x70707070));\n"
     "  __asm__(\"vpshufb %2, %1, %0\" : \"=x\"(at) : \"x\"(table), \"x\"(at));\n"
     "  return at;\n"
     "}\n"},
    {Op::kLoadBytes, "*(__global const packed_$T*)((__global const uchar*)($M + $0) + $1)", nullptr,
     kPackedType},
    {Op::kStoreBytes, "*(__global packed_$T*)((__global uchar*)$M + $0) = $1", nullptr, kPackedType},
    {Op::kStoreByte, "((__global uchar*)$M)[$0] = $1"},
    {Op::kConvert, "($T)$0", "__builtin_convertvector($0, $T)"},
    {Op::kLoadUnaligned, "*(__global const unaligned_$T*)($M + $0)", nullptr, kUnalignedType},
    {Op::kStoreUnaligned, "*(__global unaligned_$T*)($M + $0) = $1", nullptr, kUnalignedType},
};

constexpr Row kGlsl[] = {
    {Op::kLocalIndex, "gl_LocalInvocationID.x"},
    {Op::kGroupIndex, "gl_WorkGroupID.x"},
    {Op::kMultiplyHigh, "multiply_high($0, $1)", nullptr,
     "$T multiply_high($T a, $T b) {\n"
     "  $T high, low;\n"
     "  $ImulExtended(a, b, high, low);\n"
     "  return high;\n"
     "}\n"},
    {Op::kAbs, "abs($0)"},
    {Op::kRoundEven, "roundEven($0)"},
    {Op::kLess, "$0 < $1", "lessThan($0, $1)"},
    {Op::kLessEqual, "$0 <= $1", "lessThanEqual($0, $1)"},
    {Op::kEqual, "$0 == $1", "equal($0, $1)"},
    {Op::kNotEqual, "$0 != $1", "notEqual($0, $1)"},
    // mix, as && || and ?: may become branches.
    {Op::kBoth, "mix($T(false), $1, $0)"},
    {Op::kEither, "mix($1, $T(true), $0)"},
    {Op::kNot, "!$0", "not($0)"},
    {Op::kSelect, "mix($2, $1, $0)"},
    {Op::kConvert, "$T($0)"},
    {Op::kHalfToFloat, "unpackHalf2x16($0).x"},
    {Op::kFloatToHalf, "packHalf2x16(vec2($0, 0.0))"},
    {Op::kBarrier, "barrier()"},
    {Op::kSubgroupIndex, "gl_SubgroupID"},
    {Op::kZeroMatrix, "fill_matrix(0)", nullptr,
     "spirv_instruction(id = 80) SumMatrix fill_matrix(int value);\n"},
    // 15 makes all four matrices signed.
    {Op::kMultiplyMatrices, "multiply_matrices($0, $1, $2, 15)", nullptr,
     "spirv_instruction(id = 4459)\n"
     "SumMatrix multiply_matrices(LeftMatrix a, RightMatrix b, SumMatrix c, spirv_literal int signs);\n"},
    // 48 and 40 order these with the group's other accesses, as the memory model requires.
    {Op::kLoadMatrix, "load_$T($M[$0], k$TOrder, $1, 48, gl_ScopeWorkgroup)", nullptr,
     "spirv_instruction(id = 4457)\n"
     "$T load_$T(spirv_by_reference uint first, int order, uint stride, spirv_literal int access, int "
     "scope);\n"},
    {Op::kStoreMatrix, "store_matrix($M[$0], $1, k$TOrder, $2, 40, gl_ScopeWorkgroup)", nullptr,
     "spirv_instruction(id = 4458)\n"
     "void store_matrix(spirv_by_reference uint first, $T sums, int order, uint stride, spirv_literal int "
     "access,\n"
     "                  int scope);\n"},
};

std::string Suffix(int lanes) { return lanes == 1 ? "" : absl::StrCat(lanes); }

// GLSL cannot cast a pointer, so a buffer is declared once for each width, all at one binding.
std::string GlslView(const MemoryDecl& memory, int lanes) {
  return absl::StrCat(MemoryName(memory), lanes == 1 || !memory.is_buffer() ? "" : "_x" + Suffix(lanes));
}

std::string ElementOf(Language language, const MemoryDecl& memory, int lanes) {
  if (language == Language::kGlsl) return GlslView(memory, lanes) + "[$0]";
  if (lanes == 1 || !memory.is_buffer()) return "$M[$0]";
  return absl::StrCat("((__global ", memory.kind == MemoryDecl::Kind::kInput ? "const " : "", "uint", lanes,
                      "*)$M)[$0]");
}

std::string Swizzle(Language language, const std::vector<uint32_t>& lanes) {
  std::string text = language == Language::kGlsl ? "$0." : "$0.s";
  for (const uint32_t lane : lanes) text += (language == Language::kGlsl ? "xyzw" : "0123456789abcdef")[lane];
  return text;
}

// Clang's own functions stand in for what OpenCL has up to 16 lanes.
std::string WideSwizzle(const std::vector<uint32_t>& lanes) {
  if (lanes.size() == 1) return absl::StrCat("$0[", lanes[0], "]");
  return absl::StrCat("__builtin_shufflevector($0, $0, ", absl::StrJoin(lanes, ", "), ")");
}

std::string OpenClBitcast(const std::string& type, int lanes) {
  return lanes > kMaxLanes ? "__builtin_astype($0, " + type + ")" : "as_" + type + "($0)";
}

std::string GlslBitcast(Scalar from, Scalar to) {
  if (from == Scalar::kF32) return to == Scalar::kI32 ? "floatBitsToInt($0)" : "floatBitsToUint($0)";
  if (to == Scalar::kF32) return from == Scalar::kI32 ? "intBitsToFloat($0)" : "uintBitsToFloat($0)";
  return "$T($0)";
}

// The OpenCL vector of char or short whose lanes are those of `fields` and whose bits are `words`.
std::string NarrowType(Type fields, Type words) {
  return absl::StrCat(fields.scalar == Scalar::kU32 ? "u" : "",
                      fields.lanes == 4 * words.lanes ? "char" : "short", fields.lanes);
}

std::string OpenClConversion(const Target& target, const std::string& value, const std::string& type) {
  return target.features.clang_builtins ? absl::StrCat("__builtin_convertvector(", value, ", ", type, ")")
                                        : absl::StrCat("convert_", type, "(", value, ")");
}

// Returns the locals that name the uniforms.
std::string DeclareOpenClUniforms(const Target& target, const KernelCode& code,
                                  std::vector<std::string>& parameters) {
  // Given a vector, a CPU's compiler would hold it in registers and take it apart within loops.
  const bool as_arrays = target.features.clang_builtins;
  std::string locals;
  for (size_t i = 0; i < code.uniforms.size(); ++i) {
    const std::string argument = absl::StrCat("uniforms", i / kUniformsPerArgument);
    const size_t place = i % kUniformsPerArgument;
    if (place == 0) parameters.push_back((as_arrays ? "const Words16 " : "const uint16 ") + argument);
    const Type type = {code.uniforms[i].scalar, 1};
    std::string value = as_arrays ? absl::StrCat(argument, ".s[", place, "]")
                                  : absl::StrCat(argument, ".s", absl::Hex(place));
    if (type.scalar != Scalar::kU32)
      value = absl::StrCat("as_", TypeName(Language::kOpenCl, type), "(", value, ")");
    absl::StrAppend(&locals, "  ", LocalPrefix(Language::kOpenCl, type, false), UniformName(code.uniforms[i]),
                    " = ", value, ";\n");
  }
  return locals;
}

std::string OpenClOpening(const Target& target, const KernelCode& code, const std::string& helpers) {
  std::vector<std::string> parameters;
  std::string locals;
  for (const MemoryDecl& memory : code.memories) {
    if (memory.is_buffer()) {
      const bool is_input = memory.kind == MemoryDecl::Kind::kInput;
      parameters.push_back(
          absl::StrCat("__global ", is_input ? "const " : "", "uint* restrict ", MemoryName(memory)));
    } else {
      absl::StrAppend(&locals, "  __local uint", Suffix(memory.lanes), " ", MemoryName(memory), "[",
                      memory.count, "];\n");
    }
  }
  locals += DeclareOpenClUniforms(target, code, parameters);
  const bool has_wide = std::any_of(code.instructions.begin(), code.instructions.end(),
                                    [](const Instruction& i) { return i.type.lanes > kMaxLanes; });
  return absl::StrCat("#pragma OPENCL FP_CONTRACT OFF\n\n", has_wide ? kWideTypes : "",
                      target.features.clang_builtins ? kWordsType : "", helpers,
                      "__kernel __attribute__((reqd_work_group_size(", code.group_size,
                      ", 1, 1)))\nvoid rung_", code.name, "(\n    ", absl::StrJoin(parameters, ",\n    "),
                      ") {\n", locals);
}

// Older releases of glslang lack GL_KHR_cooperative_matrix, so the SPIR-V types are spelled out. Nor can they
// name a type in another: the elements' bits stand in for theirs until SpirvCompiler replaces them.
std::string GlslMatrixTypes(const MatrixShape& shape) {
  return absl::Substitute(
      "#extension GL_KHR_memory_scope_semantics : require\n"
      "#extension GL_KHR_shader_subgroup_basic : require\n"
      "#pragma use_vulkan_memory_model\n"
      "const int kRows = $0, kColumns = $1, kDepth = $2, kLeft = 0, kRight = 1, kSum = 2;\n"
      "const int kLeftMatrixOrder = 0, kRightMatrixOrder = 1, kSumMatrixOrder = 0;\n"
      "#define MATRIX(bits, rows, columns, use) spirv_type(extensions = [\"SPV_KHR_cooperative_matrix\"], "
      "\\\n"
      "    capabilities = [39, 6022], id = 4456, bits, gl_ScopeSubgroup, rows, columns, use)\n"
      "#define LeftMatrix MATRIX(8, kRows, kDepth, kLeft)\n"
      "#define RightMatrix MATRIX(8, kDepth, kColumns, kRight)\n"
      "#define SumMatrix MATRIX(32, kRows, kColumns, kSum)\n",
      shape.rows, shape.columns, shape.depth);
}

std::string GlslOpening(const Target& target, const KernelCode& code, const AccessWidths& widths,
                        const std::string& helpers) {
  std::string text = absl::StrCat("#version 450\n// ", code.name, "\n");
  const bool has_matrices = std::any_of(code.instructions.begin(), code.instructions.end(),
                                        [](const Instruction& i) { return i.op == Op::kStoreMatrix; });
  if (target.declares_rounding || target.declares_specials || target.features.dot_khr || has_matrices)
    text += "#extension GL_EXT_spirv_intrinsics : require\n";
  if (has_matrices) text += GlslMatrixTypes(target.matrix);
  const auto declare_mode = [&](int capability, int mode, const char* name) {
    absl::StrAppend(&text, "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [",
                    capability, "], ", mode, ", 32);  // ", name, "\n");
  };
  if (target.declares_rounding) declare_mode(4467, 4462, "RoundingModeRTE");
  if (target.declares_specials) declare_mode(4466, 4461, "SignedZeroInfNanPreserve");
  absl::StrAppend(&text, "\nlayout(local_size_x = ", code.group_size, ") in;\n");
  int binding = 0;
  for (size_t i = 0; i < code.memories.size(); ++i) {
    const MemoryDecl& memory = code.memories[i];
    for (const int lanes : widths[i]) {
      const std::string view = GlslView(memory, lanes);
      const std::string array = absl::StrCat(TypeName(Language::kGlsl, {Scalar::kU32, lanes}), " ", view);
      if (memory.is_buffer()) {
        absl::StrAppend(&text, "layout(std430, binding = ", binding, ") ",
                        memory.kind == MemoryDecl::Kind::kInput ? "readonly " : "", "buffer Block_", view,
                        " { ", array, "[]; };\n");
      } else {
        absl::StrAppend(&text, "shared ", array, "[", memory.count, "];\n");
      }
    }
    if (memory.is_buffer()) ++binding;
  }
  text += "layout(push_constant) uniform Uniforms {\n";
  for (const UniformDecl& uniform : code.uniforms) {
    absl::StrAppend(&text, "  ", TypeName(Language::kGlsl, {uniform.scalar, 1}), " ", UniformName(uniform),
                    ";\n");
  }
  return absl::StrCat(text, "};\n\n", helpers, "void main() {\n");
}

Spelling LookUp(const Target& target, const Instruction& instruction) {
  using Table = std::span<const Row>;
  for (const Table table :
       {target.features.clang_builtins ? Table(kClang) : Table(),
        target.language == Language::kGlsl ? Table(kGlsl) : Table(kOpenCl), Table(kCommon)}) {
    for (const Row& row : table) {
      if (row.op != instruction.op) continue;
      return {instruction.type.lanes > 1 && row.vector_pattern ? row.vector_pattern : row.pattern,
              row.helper};
    }
  }
  return {};
}

}  // namespace

Spelling Spell(const Target& target, const KernelCode& code, const Instruction& instruction) {
  const Language language = target.language;
  const Type type = instruction.type;
  const auto operand = [&](int i) { return code.instructions[instruction.operands[i]].type; };
  switch (instruction.op) {
    case Op::kShuffle:
      if (operand(0).lanes == 1) return {Construct(language, type, "$0")};
      return {std::max(operand(0).lanes, type.lanes) > kMaxLanes ? WideSwizzle(instruction.literals)
                                                                 : Swizzle(language, instruction.literals)};
    case Op::kBitcast:
      return {language == Language::kGlsl ? GlslBitcast(operand(0).scalar, type.scalar)
                                          : OpenClBitcast("$T", type.lanes)};
    case Op::kDot:
      return SpellDot(target, type.lanes, instruction.operands.size() == 4);
    case Op::kUnpack:
      return {OpenClConversion(target, OpenClBitcast(NarrowType(type, operand(0)), type.lanes), "$T")};
    case Op::kPack:
      return {absl::StrReplaceAll(OpenClBitcast("$T", type.lanes),
                                  {{"$0", OpenClConversion(target, "$0", NarrowType(operand(0), type))}})};
    case Op::kLoad:
      return {absl::StrCat(instruction.operands.size() == 1 ? "" : "(&",
                           ElementOf(language, code.memories[instruction.literals[0]], type.lanes),
                           instruction.operands.size() == 1 ? "" : ")[$1]")};
    case Op::kStore:
      return {ElementOf(language, code.memories[instruction.literals[0]], operand(1).lanes) + " = $1"};
    case Op::kMultiplyHigh:
      return target.features.dot_avx2 && type.lanes >= 8 ? SpellHighHalves(type.lanes)
                                                         : LookUp(target, instruction);
    default:
      return LookUp(target, instruction);
  }
}

std::string TypeName(Language language, Type type) {
  // In the order of Scalar.
  static constexpr const char* kOpenClNames[] = {"float", "int", "uint", "int"};
  static constexpr const char* kGlslScalars[] = {"float",      "int",         "uint",     "bool",
                                                 "LeftMatrix", "RightMatrix", "SumMatrix"};
  static constexpr const char* kGlslVectors[] = {"vec", "ivec", "uvec", "bvec"};
  const auto* names = language == Language::kOpenCl ? kOpenClNames
                      : type.lanes == 1             ? kGlslScalars
                                                    : kGlslVectors;
  return names[static_cast<int>(type.scalar)] + Suffix(type.lanes);
}

std::string LocalPrefix(Language language, Type type, bool is_mutable) {
  // `precise` is what keeps GLSL from contracting and reordering.
  if (language == Language::kGlsl)
    return (type.scalar == Scalar::kF32 ? "precise " : "") + TypeName(language, type) + " ";
  return (is_mutable ? "" : "const ") + TypeName(language, type) + " ";
}

std::string Construct(Language language, Type type, const std::string& parts) {
  const std::string name = TypeName(language, type);
  return absl::StrCat(language == Language::kGlsl ? name : "(" + name + ")", "(", parts, ")");
}

// The prefixes keep names clear of both languages' keywords and functions.
std::string UniformName(const UniformDecl& uniform) { return "u_" + uniform.name; }
std::string MemoryName(const MemoryDecl& memory) { return "m_" + memory.name; }

std::string Opening(const Target& target, const KernelCode& code, const AccessWidths& widths,
                    const std::string& helpers) {
  return target.language == Language::kGlsl ? GlslOpening(target, code, widths, helpers)
                                            : OpenClOpening(target, code, helpers);
}

}  // namespace rung
