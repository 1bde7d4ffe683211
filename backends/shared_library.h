#pragma once

#include <rung/base/status.h>

#include <initializer_list>

namespace rung {

// A library opened at run time. It stays loaded for good, because drivers leave threads running in it.
class SharedLibrary {
 public:
  // Opens the first of `names` that loads. The error says why each one did not.
  static absl::StatusOr<SharedLibrary> Open(std::initializer_list<const char*> names);

  // Also looks among the libraries of an Android device's maker, which plain dlopen may not see.
  static absl::StatusOr<SharedLibrary> OpenVendors(const char* name);

  // The libraries that the dynamic linker loaded with the program.
  static SharedLibrary AlreadyLoaded();

  bool Has(const char* name) const { return Address(name) != nullptr; }

  template <typename Function>
  absl::Status Find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(Address(name));
    return function != nullptr ? absl::OkStatus()
                               : absl::UnavailableError(absl::StrCat("the loader lacks ", name));
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  void* Address(const char* name) const;

  void* handle_;
};

}  // namespace rung
