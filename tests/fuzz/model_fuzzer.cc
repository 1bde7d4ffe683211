#include <rung/litert/reader.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  rung::litert::ReadModel(std::as_bytes(std::span(data, size))).IgnoreError();
  return 0;
}
