#include <rung/litert/lowering.h>
#include <rung/litert/reader.h>

namespace rung::litert {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::StatusOr<Model> model = ReadModel(std::as_bytes(std::span(data, size)));
  if (model.ok()) Lower(model->subgraphs[0], {.allow_inexact = true}).IgnoreError();
  return 0;
}

}  // namespace rung::litert
