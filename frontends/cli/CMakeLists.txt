find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

rung_layer(cli
  SOURCES bench_command.cc bench_model_command.cc check_command.cc chosen_device.cc devices_command.cc emit_command.cc
          mapped_file.cc model_request.cc model_timing.cc npy.cc op_command.cc output.cc quantize_command.cc
          request.cc run_command.cc scratch_folder.cc
  DEPENDS rung::backends rung::litert)
target_link_libraries(rung_cli PRIVATE absl::str_format nlohmann_json::nlohmann_json)

rung_program(rung SOURCES main.cc DEPENDS rung::cli CLI11::CLI11)
target_compile_definitions(rung PRIVATE RUNG_VERSION="${PROJECT_VERSION}")
rung_link_whole(rung)
