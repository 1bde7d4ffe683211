find_package(nlohmann_json CONFIG REQUIRED)

# The C library exports nothing of C++, so its table of layers by name is compiled in as well.
rung_program(rung_sweep_worker
  SOURCES c_timing.cc layer_text.cc planning.cc sweep_worker.cc ${PROJECT_SOURCE_DIR}/frontends/c/layers.cc
  DEPENDS rung::c rung::cli nlohmann_json::nlohmann_json)
target_include_directories(rung_sweep_worker PRIVATE ${PROJECT_BINARY_DIR}/include/c)
