#include <rung/backends/shared_library.h>

#include <dlfcn.h>

namespace rung {

absl::StatusOr<SharedLibrary> SharedLibrary::Open(std::initializer_list<const char*> names) {
  std::string reasons;
  for (const char* name : names) {
    if (void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle);
    absl::StrAppend(&reasons, reasons.empty() ? "" : "; ", dlerror());
  }
  return absl::UnavailableError(absl::StrCat("no loader is installed (", reasons, ")"));
}

SharedLibrary SharedLibrary::AlreadyLoaded() { return SharedLibrary(RTLD_NEXT); }

void* SharedLibrary::Address(const char* name) const { return dlsym(handle_, name); }

}  // namespace rung
