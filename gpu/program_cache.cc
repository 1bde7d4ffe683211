#include <rung/gpu/program_cache.h>

#include <rung/codegen/printer.h>

namespace rung {
namespace {

// On disk a kernel's entry is its binary, or the name of an entry that holds one for several kernels.
constexpr char kOwnBinary = 'B';
constexpr char kSharedBinary = 'S';
// A larger program would save little more time, and take a driver much memory.
constexpr size_t kMostTogether = 64;

std::string KeyOf(const ProgramSource& source) {
  return absl::StrCat(source.bindings, " ", ToText(source.features), "\n", source.text);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Program>> ProgramCache::Get(const KernelCode& code, const Target& target) {
  RUNG_ASSIGN_OR_RETURN(const std::vector<ProgramOr> programs, GetAll({&code}, target));
  return programs[0];
}

absl::StatusOr<std::vector<ProgramOr>> ProgramCache::GetAll(const std::vector<const KernelCode*>& codes,
                                                            const Target& target) {
  std::vector<std::string> ids;
  std::map<std::string, ProgramSource> missing;
  for (const KernelCode* code : codes) {
    ProgramSource source = {.name = code->name,
                            .text = Print(*code, target),
                            .bindings = code->BufferCount(),
                            .uniforms = static_cast<int>(code->uniforms.size()),
                            .group_size = code->group_size,
                            .features = target.features};
    source.id = ids.emplace_back(Digest(KeyOf(source)));
    if (!programs_.contains(ids.back())) missing.emplace(ids.back(), std::move(source));
  }

  std::map<std::string, std::vector<ProgramSource>> by_entry;
  for (const auto& [id, source] : missing) {
    if (const std::optional<std::string> entry = LoadNote(KeyOf(source)); entry && !entry->empty())
      by_entry[*entry].push_back(source);
  }
  for (const auto& [entry, sources] : by_entry) {
    const std::optional<std::string> binary = entry[0] == kSharedBinary ? LoadNote(entry) : entry.substr(1);
    // A driver may refuse its own old binary. Compiling again replaces it.
    if (binary && !binary->empty()) Adopt(sources, *binary).IgnoreError();
  }

  std::vector<ProgramSource> batch;
  std::erase_if(missing, [&](const auto& item) { return programs_.contains(item.first); });
  for (auto next = missing.begin(); next != missing.end();) {
    batch.push_back(std::move(next++->second));
    if (next == missing.end() || batch.size() == kMostTogether)
      RUNG_RETURN_IF_ERROR(CompileAndStore(std::exchange(batch, {}), target.language));
  }
  std::vector<ProgramOr> programs;
  programs.reserve(ids.size());
  for (const std::string& id : ids) programs.push_back(programs_[id]);
  return programs;
}

absl::Status ProgramCache::Adopt(const std::vector<ProgramSource>& sources, const std::string& binary) {
  RUNG_ASSIGN_OR_RETURN(const std::vector<ProgramOr> programs, device_.CompileTogether(sources, binary));
  for (size_t i = 0; i < sources.size(); ++i) {
    // That a group is too large will not change, so it is worth remembering.
    if (!absl::IsOutOfRange(programs[i].status())) RUNG_RETURN_IF_ERROR(programs[i].status());
    programs_[sources[i].id] = programs[i];
  }
  return absl::OkStatus();
}

absl::Status ProgramCache::CompileAndStore(const std::vector<ProgramSource>& sources, Language language) {
  // Storing reads the whole folder, so it is done once for all.
  std::vector<DiskCache::Entry> entries;
  absl::Status status;
  if (language == Language::kOpenCl) {
    status = CompileAsOne(sources, entries);
  } else {
    for (size_t i = 0; i < sources.size() && status.ok(); ++i) status = CompileAsOne({sources[i]}, entries);
  }
  disk_.StoreAll(entries);
  return status;
}

absl::Status ProgramCache::CompileAsOne(const std::vector<ProgramSource>& sources,
                                        std::vector<DiskCache::Entry>& entries) {
  RUNG_RETURN_IF_ERROR(Adopt(sources, ""));
  compilations_ += static_cast<int>(sources.size());
  const auto usable = std::find_if(sources.begin(), sources.end(),
                                   [&](const ProgramSource& source) { return programs_[source.id].ok(); });
  if (!disk_.enabled() || usable == sources.end()) return absl::OkStatus();
  const absl::StatusOr<std::string> binary = (*programs_[usable->id])->Serialize();
  if (!binary.ok()) return absl::OkStatus();
  const std::string entry = sources.size() == 1 ? kOwnBinary + *binary : kSharedBinary + Digest(*binary);
  if (sources.size() > 1) entries.push_back({DiskKey(entry), *binary});
  for (const ProgramSource& source : sources) entries.push_back({DiskKey(KeyOf(source)), entry});
  return absl::OkStatus();
}

std::string ProgramCache::DiskKey(const std::string& key) const {
  // The number changes whenever a back end changes its compiler options or what it serializes.
  return absl::StrCat("rung cache 2\n", device_.info().name, "\n", device_.info().driver, "\n", key);
}

}  // namespace rung
