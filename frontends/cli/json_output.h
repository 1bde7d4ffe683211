#pragma once

#include <nlohmann/json.hpp>

#include <iostream>

namespace rung::cli {

using Json = nlohmann::ordered_json;

// A driver's names need not be UTF-8.
inline void PrintJson(const Json& json) {
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << "\n";
}

}  // namespace rung::cli
