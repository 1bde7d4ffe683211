#pragma once

#include <rung/codegen/ir.h>
#include <rung/gpu/device.h>
#include <rung/gpu/disk_cache.h>

#include <map>
#include <memory>
#include <string>

namespace rung {

// A device's compiled programs, in memory and on disk, keyed by source, options, device and driver.
class ProgramCache {
 public:
  ProgramCache(Device& device, DiskCache disk) : device_(device), disk_(std::move(disk)) {}

  absl::StatusOr<std::shared_ptr<Program>> Get(const KernelCode& code, const Target& target);

  // Compiles those that are missing together, which a driver does much faster. A kernel's own error is
  // kOutOfRange, as from Device::Compile.
  absl::StatusOr<std::vector<ProgramOr>> GetAll(const std::vector<const KernelCode*>& codes,
                                                const Target& target);

  // Other facts that hold for this device and driver only.
  std::optional<std::string> LoadNote(const std::string& key) const { return disk_.Load(DiskKey(key)); }
  void StoreNote(const std::string& key, const std::string& value) const { disk_.Store(DiskKey(key), value); }

  // How many programs had to be compiled from source.
  int compilations() const { return compilations_; }

 private:
  absl::Status Adopt(const std::vector<ProgramSource>& sources, const std::string& binary);
  absl::Status CompileAndStore(const std::vector<ProgramSource>& sources, Language language);
  // Appends what the disk should keep of the program.
  absl::Status CompileAsOne(const std::vector<ProgramSource>& sources,
                            std::vector<DiskCache::Entry>& entries);
  std::string DiskKey(const std::string& key) const;

  Device& device_;
  DiskCache disk_;
  // By ProgramSource::id.
  std::map<std::string, ProgramOr> programs_;
  int compilations_ = 0;
};

}  // namespace rung
