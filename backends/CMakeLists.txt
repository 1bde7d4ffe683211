rung_layer(backends
  SOURCES devices.cc shared_library.cc
  DEPENDS rung::gpu ${CMAKE_DL_LIBS})

# Only headers are needed to build: the loaders are opened at run time.
if(RUNG_OPENCL)
  find_package(OpenCLHeaders CONFIG REQUIRED)
  target_sources(rung_backends PRIVATE opencl/api.cc opencl/device.cc opencl/discovery.cc opencl/program.cc
                 opencl/recording.cc)
  target_link_libraries(rung_backends PUBLIC OpenCL::Headers)
  target_compile_definitions(rung_backends PUBLIC RUNG_OPENCL)
  if(RUNG_WHOLE_DELEGATE)
    # In code that is compiled at the link, gold leaves the variables of __builtin_cpu_supports undefined.
    set_source_files_properties(opencl/discovery.cc PROPERTIES COMPILE_OPTIONS -fno-lto)
  endif()
endif()

if(RUNG_VULKAN)
  find_package(VulkanHeaders CONFIG REQUIRED)
  # Debian's glslang package refers to these without finding them.
  find_package(SPIRV-Tools CONFIG REQUIRED)
  find_package(SPIRV-Tools-opt CONFIG REQUIRED)
  find_package(glslang CONFIG REQUIRED)
  target_sources(rung_backends PRIVATE vulkan/api.cc vulkan/buffer.cc vulkan/context.cc vulkan/device.cc
                 vulkan/discovery.cc vulkan/matrices.cc vulkan/program.cc vulkan/recording.cc
                 vulkan/spirv_compiler.cc)
  target_link_libraries(rung_backends
    PUBLIC Vulkan::Headers
    PRIVATE glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits)
  target_compile_definitions(rung_backends PUBLIC RUNG_VULKAN)

  add_library(rung_without_spirv_tools OBJECT vulkan/without_spirv_tools.cc)
  rung_configure(rung_without_spirv_tools)
  set_target_properties(rung_without_spirv_tools PROPERTIES CXX_VISIBILITY_PRESET hidden)
endif()
