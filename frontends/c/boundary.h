#pragma once

#include <rung/base/partial_shape.h>
#include <rung/gpu/host_tensor.h>
#include <rung/rung.h>
#include <rung/tasks/attributes.h>

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <memory>

// Checks and converts what crosses the C API.

#define RUNG_REFUSE_NULL(pointer) \
  if ((pointer) == nullptr) return ::rung::Invalid(#pointer " is NULL")

namespace rung::c {

// Runs the body of a C function, and reports its status or its exception.
rung_code Guard(rung_error* error, absl::FunctionRef<absl::Status()> body) noexcept;

// The same for a function that makes a handle. `body` returns a StatusOr of a unique_ptr.
template <typename Handle, typename Body>
rung_code Make(Handle** result, rung_error* error, const Body& body) noexcept {
  return Guard(error, [&]() -> absl::Status {
    if (result == nullptr) return Invalid("the place for the new handle is NULL");
    *result = nullptr;
    RUNG_ASSIGN_OR_RETURN(auto made, body());
    *result = made.release();
    return absl::OkStatus();
  });
}

template <typename T>
absl::StatusOr<std::span<T>> ArrayOf(const char* name, T* items, size_t count) {
  if (items == nullptr && count > 0) return Invalid(name, " is NULL, with a length of ", count);
  return std::span(items, count);
}

template <size_t kSize>
void CopyText(absl::string_view text, char (&target)[kSize]) {
  target[text.copy(target, kSize - 1)] = '\0';
}

struct PartialDef {
  DataType type;
  std::vector<int64_t> dims;
};
absl::StatusOr<PartialDef> PartialDefOf(const rung_def* def);
absl::StatusOr<TensorDef> DefOf(const rung_def* def);
rung_def ToC(DataType type, std::span<const int64_t> dims);
inline rung_def ToC(const TensorDef& def) { return ToC(def.type, def.shape.dims()); }

absl::StatusOr<Attributes> AttributesOf(const rung_attribute* attributes, size_t count);

}  // namespace rung::c
