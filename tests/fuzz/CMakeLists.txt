function(rung_fuzzer name)
  rung_program(rung_${name}_fuzzer SOURCES ${name}_fuzzer.cc DEPENDS ${ARGN})
  target_link_options(rung_${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

rung_fuzzer(cache rung::gpu)
rung_fuzzer(model rung::litert)
rung_fuzzer(quantize rung::litert)

# Linking rung::cli would build the back ends too.
rung_fuzzer(npy rung::gpu)
target_sources(rung_npy_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/frontends/cli/npy.cc)
target_include_directories(rung_npy_fuzzer PRIVATE ${PROJECT_BINARY_DIR}/include/cli)
