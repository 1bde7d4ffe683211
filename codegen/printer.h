#pragma once

#include <rung/codegen/ir.h>
#include <rung/codegen/target.h>

#include <string>

namespace rung {

// The source of a checked kernel in the target's language. It depends on nothing but the two arguments:
// not on the values of uniforms, the locale, or the order in which a C++ compiler evaluated operands.
// The OpenCL kernel is called rung_<name>, and takes the buffers and then the uniforms.
std::string Print(const KernelCode& code, const Target& target);

}  // namespace rung
