find_package(GTest CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_subdirectory(embedding)
add_subdirectory(quant)
add_subdirectory(frontends/c)

rung_program(rung_test
  SOURCES support/device_test.cc
          base/shape_test.cc
          codegen/language_test.cc codegen/primitives_test.cc
          gpu/cache_test.cc gpu/probe_test.cc gpu/runtime_test.cc gpu/tuner_test.cc
          tasks/elementwise_test.cc tasks/fake_quant_test.cc tasks/quantize_and_dequantize_v2_test.cc
          tasks/product_test.cc tasks/recorded_test.cc tasks/shape_functions_test.cc tasks/uniform_test.cc
          tasks/transpose_test.cc tasks/weight_only_dot_test.cc
          tasks/model_layers_test.cc tasks/rows_test.cc litert/lowering_test.cc
          tasks/convolution_test.cc tasks/gpu_shapes_test.cc support/access_trace.cc
          graph/builder_test.cc graph/executable_test.cc graph/passes_test.cc graph/random_graph_test.cc
          frontends/npy_test.cc
  DEPENDS rung::cli GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json)

# rung_test_run(NAME FILTER  [ENVIRONMENT ...]) runs part of rung_test.
function(rung_test_run name filter)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LAUNCHER;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_LAUNCHER} $<TARGET_FILE:rung_test> --gtest_filter=${filter} --gtest_brief=1
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # Neither the validation layers nor Oclgrind change the exit status.
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${arg_ENVIRONMENT}"
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning);VUID-;SYNC-HAZARD;Kernel: +rung_;Oclgrind - ;PASSED  . 0 tests")
endfunction()

add_test(NAME make_locale COMMAND localedef -i de_DE -f UTF-8 ${CMAKE_CURRENT_BINARY_DIR}/de_DE.UTF-8)
set_tests_properties(make_locale PROPERTIES FIXTURES_SETUP locale)
rung_test_run(host "-*/opencl:*/vulkan" ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(host PROPERTIES FIXTURES_REQUIRED locale)

foreach(profile full minimal)
  if(RUNG_OPENCL)
    rung_test_run(opencl_${profile} "*/opencl" ENVIRONMENT RUNG_PROFILE=${profile})
    # Oclgrind interprets every invocation, so it is spared the large tensors. It reports a failed compile as misuse.
    rung_test_run(oclgrind_${profile} "*/opencl:-*Large*:*FailedCompile*"
      LAUNCHER oclgrind --check-api --data-races --uniform-writes --local-mem-size 65536
      ENVIRONMENT RUNG_PROFILE=${profile} RUNG_TEST_EXPECTS=oclgrind)
  endif()
  if(RUNG_VULKAN)
    rung_test_run(vulkan_${profile} "*/vulkan"
      ENVIRONMENT RUNG_PROFILE=${profile} RUNG_TEST_EXPECTS=VkLayer_khronos_validation
                  VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
                  VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
  endif()
endforeach()

if(RUNG_OPENCL AND RUNG_VULKAN)
  add_test(NAME command_line COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/frontends/cli_test.py)
  set_tests_properties(command_line PROPERTIES ENVIRONMENT RUNG=$<TARGET_FILE:rung>)
endif()

set(model_tests reader rewrite)
if(RUNG_OPENCL AND RUNG_VULKAN)
  list(APPEND model_tests commands)
endif()
foreach(part ${model_tests})
  add_test(NAME model_${part} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/litert/${part}_test.py)
  set_tests_properties(model_${part} PROPERTIES ENVIRONMENT RUNG=$<TARGET_FILE:rung>)
endforeach()

if(RUNG_BUILD_DELEGATE)
  add_subdirectory(frontends/delegate)
endif()

if(RUNG_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
