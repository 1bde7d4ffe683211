#include <rung/gpu/program_cache.h>

#include <rung/codegen/printer.h>

namespace rung {

absl::StatusOr<std::shared_ptr<Program>> ProgramCache::Get(const KernelCode& code, const Target& target) {
  const ProgramSource source = {.name = code.name,
                                .text = Print(code, target),
                                .bindings = code.BufferCount(),
                                .uniforms = static_cast<int>(code.uniforms.size()),
                                .group_size = code.group_size,
                                .features = target.features};
  const std::string key = absl::StrCat(source.bindings, " ", ToText(source.features), "\n", source.text);
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;

  if (const std::optional<std::string> serialized = LoadNote(key)) {
    // A driver may refuse its own old binary. Compiling again replaces it.
    if (auto program = device_.Compile(source, *serialized); program.ok()) return programs_[key] = *program;
  }
  RUNG_ASSIGN_OR_RETURN(const std::shared_ptr<Program> program, device_.Compile(source, ""));
  ++compilations_;
  if (disk_.enabled()) {
    if (const absl::StatusOr<std::string> serialized = program->Serialize(); serialized.ok())
      StoreNote(key, *serialized);
  }
  return programs_[key] = program;
}

std::string ProgramCache::DiskKey(const std::string& key) const {
  // The number changes whenever a back end changes its compiler options or what it serializes.
  return absl::StrCat("rung cache 1\n", device_.info().name, "\n", device_.info().driver, "\n", key);
}

}  // namespace rung
