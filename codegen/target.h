#pragma once

#include <rung/codegen/ir.h>

#include <string>

namespace rung {

enum class Language { kOpenCl, kGlsl };

// What a compiler offers beyond the baseline. Each selects a faster lowering of some primitive, and none
// changes a result.
struct Features {
  // Comparisons, selects and roundings treat NaN as IEEE 754 does.
  bool keeps_nan = false;
  // The `/` operator and `sqrt` are correctly rounded.
  bool exact_divide = false;
  // `fma` rounds once, and is as fast as a product.
  bool fused_multiply_add = false;
  // Arithmetic and comparisons take denormal operands as zero, and flush denormal results.
  bool flushes_denormals = false;
  // The built-in float16 conversions round to nearest even and keep float16 denormals.
  bool native_half = false;
  bool native_multiply_high = false;
  // OpenCL: words can be reinterpreted as little-endian vectors of char and short.
  bool narrow_vectors = false;
  // OpenCL: Clang's vector built-ins replace library functions that the driver does not inline well.
  bool clang_builtins = false;

  // The ways to multiply and sum four bytes. On Vulkan, dot_khr is VK_KHR_shader_integer_dot_product.
  bool dot_khr = false;
  bool dot_arm = false;
  bool dot_qcom = false;
  bool dot_ptx = false;
  bool dot_avx2 = false;
  bool dot_vnni = false;
  // OpenCL: AVX2's shuffle of bytes.
  bool picks_avx2 = false;
  // OpenCL: AVX-512's permutations of two vectors, those of bytes (VBMI) included.
  bool picks_avx512 = false;
  // OpenCL: NVIDIA's tensor cores, from Ampere on.
  bool tiles_ptx = false;
  // Vulkan: cooperative matrices of Target::matrix.
  bool tiles_khr = false;

  bool operator==(const Features&) const = default;
};

// Those that others build on come first.
inline constexpr bool Features::*kAllFeatures[] = {&Features::clang_builtins,
                                                   &Features::keeps_nan,
                                                   &Features::exact_divide,
                                                   &Features::fused_multiply_add,
                                                   &Features::flushes_denormals,
                                                   &Features::native_half,
                                                   &Features::native_multiply_high,
                                                   &Features::narrow_vectors,
                                                   &Features::dot_khr,
                                                   &Features::dot_arm,
                                                   &Features::dot_qcom,
                                                   &Features::dot_ptx,
                                                   &Features::dot_avx2,
                                                   &Features::dot_vnni,
                                                   &Features::picks_avx2,
                                                   &Features::picks_avx512,
                                                   &Features::tiles_ptx,
                                                   &Features::tiles_khr};

// AVX2 has 16 registers of 8 lanes. VNNI implies AVX-512, with 32 of 16.
inline bool HasFewRegisters(const Features& features) { return features.dot_avx2 && !features.dot_vnni; }

inline int RegisterLanes(const Features& features) { return HasFewRegisters(features) ? 8 : kMaxLanes; }

// As many bytes as fill a CPU's register.
inline int WidestLanes(const Features& features) {
  return features.clang_builtins ? 4 * RegisterLanes(features) : kMaxLanes;
}

inline bool StoresBytes(const Features& features) { return features.clang_builtins; }

// A 0 or a 1 for each of kAllFeatures.
inline std::string ToText(const Features& features) {
  std::string text;
  for (bool Features::*const feature : kAllFeatures) text += features.*feature ? '1' : '0';
  return text;
}

// The defaults are the least that Vulkan 1.1 promises.
struct KernelLimits {
  int group_size = 128;
  int shared_bytes = 16 * 1024;
  int uniform_bytes = 128;
  int bindings = 4;
};

// The product of signed bytes, [rows, depth] times [depth, columns], that a subgroup makes at once.
struct MatrixShape {
  int rows = 0;
  int columns = 0;
  int depth = 0;
  int subgroup_size = 0;
};

// All that code generation knows of where a kernel will run.
struct Target {
  Language language = Language::kOpenCl;
  Features features;
  KernelLimits limits;
  MatrixShape matrix;
  // GLSL: the execution modes RoundingModeRTE and SignedZeroInfNanPreserve are declared.
  bool declares_rounding = false;
  bool declares_specials = false;
  // Puts DivideApproximate 3 ulp off, as the weakest devices may.
  bool skews_division = false;
};

}  // namespace rung
