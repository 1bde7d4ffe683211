#include <rung/backends/shared_library.h>

#include <dlfcn.h>

namespace rung {
namespace {

constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;

}  // namespace

absl::StatusOr<SharedLibrary> SharedLibrary::Open(std::initializer_list<const char*> names) {
  std::string reasons;
  for (const char* name : names) {
    if (void* handle = dlopen(name, kFlags)) return SharedLibrary(handle);
    absl::StrAppend(&reasons, reasons.empty() ? "" : "; ", dlerror());
  }
  return absl::UnavailableError(absl::StrCat("no loader is installed (", reasons, ")"));
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenVendors(const char* name) {
  if (void* handle = dlopen(name, kFlags)) return SharedLibrary(handle);
  const absl::Status failure = absl::UnavailableError(dlerror());
  const absl::StatusOr<SharedLibrary> support = Open({"libvndksupport.so"});
  void* (*load)(const char* name, int flags) = nullptr;
  if (!support.ok() || !support->Find("android_load_sphal_library", load).ok()) return failure;
  if (void* handle = load(name, kFlags)) return SharedLibrary(handle);
  return failure;
}

SharedLibrary SharedLibrary::AlreadyLoaded() { return SharedLibrary(RTLD_NEXT); }

void* SharedLibrary::Address(const char* name) const { return dlsym(handle_, name); }

}  // namespace rung
