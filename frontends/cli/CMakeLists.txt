find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

rung_layer(cli
  SOURCES bench_command.cc check_command.cc devices_command.cc emit_command.cc mapped_file.cc npy.cc op_command.cc
          quantize_command.cc request.cc
  DEPENDS rung::backends rung::litert)
target_link_libraries(rung_cli PRIVATE absl::str_format nlohmann_json::nlohmann_json)

rung_program(rung SOURCES main.cc DEPENDS rung::cli CLI11::CLI11)
target_compile_definitions(rung PRIVATE RUNG_VERSION="${PROJECT_VERSION}")
