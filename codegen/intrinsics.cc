#include <rung/codegen/intrinsics.h>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace rung {

// In the order that dot.cc prefers them.
Spelling SpellDot(const Target& target, int lanes, bool has_zero_point) {
  const Features& features = target.features;
  if (target.language == Language::kGlsl) {
    return {"signed_dot($0, $1, 0) + $2",
            "spirv_instruction(extensions = [\"SPV_KHR_integer_dot_product\"], capabilities = [6018, 6019], "
            "id = 4450)\n"
            "int signed_dot(uint a, uint b, spirv_literal int packed_4x8);\n"};
  }
  // The driver compiles for an older processor than it runs on, so the instruction has no built-in.
  if (features.dot_vnni) {
    return {"dot_vnni$N($0, $1, $2)",
            "$T dot_vnni$N(uint$N a, uint$N b, $T sum) {\n"
            "  __asm__(\"vpdpbusd %2, %1, %0\" : \"+v\"(sum) : \"v\"(a), \"v\"(b));\n"
            "  return sum;\n"
            "}\n"};
  }
  if (features.dot_avx2) {
    return {has_zero_point ? "dot_avx2_$N($0, $1, $2, $3)" : "dot_avx2_$N($0, $1, $2, (uint$N)0)",
            absl::StrReplaceAll(
                "$T dot_avx2_$N(uint$N a, uint$N b, $T sum, uint$N zero_point) {\n"
                "  const $S x = as_$S(a), y = as_$S(b), zero = as_$S(zero_point), byte = 8;\n"
                "  return sum + __builtin_ia32_pmaddwd$B(x << byte >> byte, (y << byte >> byte) - zero) +\n"
                "         __builtin_ia32_pmaddwd$B(x >> byte, (y >> byte) - zero);\n"
                "}\n",
                {{"$S", absl::StrCat("short", 2 * lanes)}, {"$B", absl::StrCat(32 * lanes)}})};
  }
  if (features.dot_ptx) {
    return {"dot_ptx($0, $1, $2)",
            "int dot_ptx(uint a, uint b, int sum) {\n"
            "  asm(\"dp4a.s32.s32 %0, %1, %2, %0;\" : \"+r\"(sum) : \"r\"(a), \"r\"(b));\n"
            "  return sum;\n"
            "}\n"};
  }
  if (features.dot_qcom)
    return {"qcom_dot8_acc($1, $0, $2)", "#pragma OPENCL EXTENSION cl_qcom_dot_product8 : enable\n"};
  if (features.dot_arm)
    return {"arm_dot(as_char4($0), as_char4($1)) + $2",
            "#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable\n"};
  return {"dot_4x8packed_ss_int($0, $1) + $2"};
}

// x86 multiplies the even lanes. Clang's own way takes twice the instructions.
Spelling SpellHighHalves(int lanes) {
  std::string swapped;
  std::string halves;
  for (int lane = 0; lane < lanes; ++lane) {
    absl::StrAppend(&swapped, absl::Hex(lane ^ 1));
    absl::StrAppend(&halves, ", ", (lane | 1) + lane % 2 * lanes);
  }
  return {
      "high_half_$T($0, $1)",
      absl::StrReplaceAll("$T high_half_$T($T a, $T b) {\n"
                          "  $T even, odd;\n"
                          "  __asm__(\"vpmul$Udq %2, %1, %0\" : \"=v\"(even) : \"v\"(a), \"v\"(b));\n"
                          "  __asm__(\"vpmul$Udq %2, %1, %0\" : \"=v\"(odd) : \"v\"(a.s$S), \"v\"(b.s$S));\n"
                          "  return __builtin_shufflevector(even, odd$H);\n"
                          "}\n",
                          {{"$S", swapped}, {"$H", halves}})};
}

}  // namespace rung
