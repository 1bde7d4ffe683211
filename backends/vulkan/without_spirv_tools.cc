// glslang's GlslangToSpv refers to SPIRV-Tools' optimizer, validator and disassembler, which rung never asks
// for and which are larger than glslang itself. These definitions keep a static linker from fetching them.
// They are weak, so a glslang with other signatures links its own. They go only into rung's own programs and
// shared objects, as a host that links the static libraries may want the real ones.

#include <iosfwd>
#include <vector>

namespace spv {
class SpvBuildLogger;
}

namespace glslang {

class TIntermediate;
struct SpvOptions;
using Words = std::vector<unsigned>;

[[gnu::weak]] void SpirvToolsDisassemble(std::ostream&, const Words&) {}
[[gnu::weak]] void SpirvToolsStripDebugInfo(const TIntermediate&, Words&, spv::SpvBuildLogger*) {}
[[gnu::weak]] void SpirvToolsTransform(const TIntermediate&, Words&, spv::SpvBuildLogger*,
                                       const SpvOptions*) {}
[[gnu::weak]] void SpirvToolsValidate(const TIntermediate&, Words&, spv::SpvBuildLogger*, bool) {}

}  // namespace glslang
