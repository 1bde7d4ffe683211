# Each of these changes its process too much to be part of rung_test.
rung_program(rung_cache_survival_test SOURCES cache_survival_test.cc DEPENDS rung::gpu GTest::gtest_main)
add_test(NAME cache_survival COMMAND rung_cache_survival_test --gtest_brief=1)

foreach(name allocation threads)
  rung_program(rung_${name}_test SOURCES ${name}_test.cc DEPENDS rung::backends rung::graph GTest::gtest_main)
  add_test(NAME ${name} COMMAND rung_${name}_test --gtest_brief=1)
endforeach()

if(NOT (RUNG_OPENCL AND RUNG_VULKAN))
  return()
endif()
set(loaders ${RUNG_opencl_LOADER} ${RUNG_vulkan_LOADER})

rung_program(rung_embedding_test SOURCES embedding_test.cc
             DEPENDS rung::backends rung::graph GTest::gtest_main ${loaders})
foreach(profile full minimal)
  add_test(NAME embedding_${profile} COMMAND rung_embedding_test --gtest_brief=1)
  set_tests_properties(embedding_${profile} PROPERTIES ENVIRONMENT RUNG_PROFILE=${profile})
  rung_check_api_use(embedding_${profile})
endforeach()

add_library(rung_mock_driver MODULE mock_driver.cc)
rung_configure(rung_mock_driver)
target_link_libraries(rung_mock_driver PRIVATE rung::backends)
target_compile_definitions(rung_mock_driver PRIVATE OPENCL_LOADER="${RUNG_opencl_LOADER}"
                           VULKAN_LOADER="${RUNG_vulkan_LOADER}")
set(mocks ${CMAKE_CURRENT_BINARY_DIR}/mocks)
file(MAKE_DIRECTORY ${mocks})
foreach(name libOpenCL.so.1 libOpenCL.so libvulkan.so.1)
  file(CREATE_LINK ../librung_mock_driver.so ${mocks}/${name} SYMBOLIC)
endforeach()

rung_program(rung_fault_test SOURCES fault_test.cc DEPENDS rung::backends rung::graph GTest::gtest_main)
add_dependencies(rung_fault_test rung_mock_driver)
add_test(NAME faults COMMAND rung_fault_test --gtest_brief=1)
set_tests_properties(faults PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${mocks} TIMEOUT 900)

add_test(NAME finding_drivers COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/finding_test.py
         $<TARGET_FILE:rung_fake_quant_example> $<TARGET_FILE:rung_mock_driver> ${RUNG_opencl_LOADER})

if(RUNG_BUILD_DELEGATE)
  add_library(rung_python_host MODULE python_host.cc)
  rung_configure(rung_python_host)
  target_link_libraries(rung_python_host PRIVATE rung::delegate ${loaders})
  add_test(NAME delegate_embedding COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/../frontends/delegate/embedding_test.py)
  set_tests_properties(delegate_embedding PROPERTIES
    ENVIRONMENT "RUNG_DELEGATE=$<TARGET_FILE:rung_delegate_plugin>;RUNG_HOST=$<TARGET_FILE:rung_python_host>")
  rung_check_api_use(delegate_embedding)
endif()
