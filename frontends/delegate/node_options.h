#pragma once

#include <rung/litert/model.h>

namespace rung::delegate {

// Reads a node's builtin data, which may be null.
litert::Options ReadOptions(litert::BuiltinCode code, const void* builtin_data);

}  // namespace rung::delegate
