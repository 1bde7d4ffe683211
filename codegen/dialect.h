#pragma once

#include <rung/codegen/ir.h>
#include <rung/codegen/target.h>

#include <set>
#include <string>
#include <vector>

// All the text that differs between OpenCL C and GLSL. The printer holds what they share.

namespace rung {

// How an instruction is written. $U is "u" for an unsigned result, else nothing; $I is "u" or "i". In both
// patterns $0, $1 and so on are the operands, $T is the result's type, $N its lanes as a suffix (empty for
// one lane) and $M the array accessed. A store's type is that of its value.
struct Spelling {
  std::string pattern;
  // A function that `pattern` calls, to be defined once before the kernel.
  std::string helper;
};

// For each of KernelCode::memories, the widths at which it is accessed.
using AccessWidths = std::vector<std::set<int>>;

// For an instruction other than a constant, a uniform, a variable's or control flow.
Spelling Spell(const Target& target, const KernelCode& code, const Instruction& instruction);

std::string TypeName(Language language, Type type);
// What starts the definition of a local of that type.
std::string LocalPrefix(Language language, Type type, bool is_mutable);
// A vector from its parts, or from one scalar for all lanes.
std::string Construct(Language language, Type type, const std::string& parts);
std::string UniformName(const UniformDecl& uniform);
std::string MemoryName(const MemoryDecl& memory);

// All that comes before the kernel's first statement.
std::string Opening(const Target& target, const KernelCode& code, const AccessWidths& widths,
                    const std::string& helpers);

}  // namespace rung
