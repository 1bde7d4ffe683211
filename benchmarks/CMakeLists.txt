find_package(benchmark CONFIG REQUIRED)

rung_program(rung_streaming_benchmark
  SOURCES tasks/streaming_benchmark.cc
  DEPENDS rung::backends rung::tasks benchmark::benchmark)

rung_program(rung_dispatch_benchmark
  SOURCES backends/dispatch_benchmark.cc
  DEPENDS rung::backends rung::tasks benchmark::benchmark)

rung_program(rung_product_benchmark
  SOURCES tasks/product_benchmark.cc
  DEPENDS rung::backends rung::tasks benchmark::benchmark)

rung_program(rung_transpose_benchmark
  SOURCES tasks/transpose_benchmark.cc
  DEPENDS rung::backends rung::tasks benchmark::benchmark)

rung_program(rung_call_benchmark
  SOURCES frontends/call_benchmark.cc
  DEPENDS rung::rung benchmark::benchmark)

add_subdirectory(quant)
add_subdirectory(sweep)
