#include <rung/backends/vulkan/spirv_compiler.h>

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <map>

namespace rung::vulkan {
namespace {

constexpr size_t kHeaderWords = 5;
constexpr size_t kNextIdWord = 3;
// The first words of three instructions: their lengths and their codes.
constexpr uint32_t kCapability = 2 << 16 | 17;
constexpr uint32_t kIntegerType = 4 << 16 | 21;
constexpr uint32_t kMatrixType = 7 << 16 | 4456;
constexpr uint32_t kMatrixCapability = 6022;

// The dialect gives a matrix's element type as a number of bits. This puts the signed integer type there.
void ResolveMatrixElements(std::vector<uint32_t>& spirv) {
  std::map<uint32_t, uint32_t> signed_types;
  for (size_t at = kHeaderWords; at < spirv.size(); at += spirv[at] >> 16) {
    if (spirv[at] == kIntegerType && spirv[at + 3] == 1) signed_types[spirv[at + 2]] = spirv[at + 1];
    if (spirv[at] != kMatrixType) continue;
    const uint32_t bits = spirv[at + 2];
    if (signed_types.contains(bits)) {
      spirv[at + 2] = signed_types[bits];
    } else {
      // The next turn of the loop meets the matrix again.
      signed_types[bits] = spirv[kNextIdWord]++;
      spirv.insert(spirv.begin() + static_cast<ptrdiff_t>(at), {kIntegerType, signed_types[bits], bits, 1});
    }
  }
}

}  // namespace

bool UsesMatrices(const std::vector<uint32_t>& spirv) {
  for (size_t at = kHeaderWords; at + 1 < spirv.size() && spirv[at] == kCapability; at += 2) {
    if (spirv[at + 1] == kMatrixCapability) return true;
  }
  return false;
}

SpirvCompiler::SpirvCompiler() { glslang::InitializeProcess(); }

SpirvCompiler::~SpirvCompiler() { glslang::FinalizeProcess(); }

absl::StatusOr<std::vector<uint32_t>> SpirvCompiler::Compile(const std::string& glsl) const {
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  const char* text = glsl.c_str();
  glslang::TShader shader(EShLangCompute);
  shader.setStrings(&text, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_3);
  if (!shader.parse(GetDefaultResources(), 450, false, rules))
    return absl::InternalError(shader.getInfoLog());
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(rules)) return absl::InternalError(program.getInfoLog());
  std::vector<uint32_t> spirv;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), spirv);
  ResolveMatrixElements(spirv);
  return spirv;
}

}  // namespace rung::vulkan
