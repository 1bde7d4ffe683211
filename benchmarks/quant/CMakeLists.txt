rung_program(rung_quant_benchmark
  SOURCES symmetric_weights_benchmark.cc
  DEPENDS rung::quant benchmark::benchmark)
