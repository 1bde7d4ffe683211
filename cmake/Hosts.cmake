# For the tests and examples that play a host. Unlike rung, a host links the loaders.
set(RUNG_HOST_APIS)
if(RUNG_OPENCL)
  find_library(RUNG_opencl_LOADER libOpenCL.so.1 REQUIRED)
  list(APPEND RUNG_HOST_APIS opencl)
endif()
if(RUNG_VULKAN)
  find_library(RUNG_vulkan_LOADER libvulkan.so.1 REQUIRED)
  list(APPEND RUNG_HOST_APIS vulkan)
endif()

# Runs a test under Vulkan's validation layers, which do not change its exit status.
function(rung_check_api_use test)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
               VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
  set_tests_properties(${test} PROPERTIES FAIL_REGULAR_EXPRESSION "Validation (Error|Warning);VUID-;SYNC-HAZARD")
endfunction()
