#pragma once

#include <rung/graph/network_builder.h>

namespace rung::c {

// Makes the builder's call of that name, or else adds the table's operation of that name.
LayerOr AddLayer(const NetworkBuilder& builder, const std::string& kind,
                 const std::vector<const Tensor*>& inputs, const Attributes& attributes);

}  // namespace rung::c
