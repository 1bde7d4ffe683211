#pragma once

#include <rung/base/status.h>

#include <cstdint>
#include <string>
#include <vector>

namespace rung::vulkan {

// Compiles GLSL compute shaders for Vulkan 1.1, in process and without a device. glslang's built-in tables
// take long to make and last as long as some compiler does, so keep one around.
class SpirvCompiler {
 public:
  SpirvCompiler();
  SpirvCompiler(const SpirvCompiler&) = delete;
  SpirvCompiler& operator=(const SpirvCompiler&) = delete;
  ~SpirvCompiler();

  // An error carries glslang's log.
  absl::StatusOr<std::vector<uint32_t>> Compile(const std::string& glsl) const;
};

// Whether a compiled module has cooperative matrices, whose pipeline must ask for full subgroups.
bool UsesMatrices(const std::vector<uint32_t>& spirv);

}  // namespace rung::vulkan
