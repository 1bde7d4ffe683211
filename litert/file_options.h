#pragma once

#include <rung/litert/flat_file.h>
#include <rung/litert/model.h>

namespace rung::litert {

// From an Operator table. As in LiteRT, options of another operator's kind count as absent.
Options ReadOptions(BuiltinCode code, const FlatTable& op);

}  // namespace rung::litert
