add_executable(rung_c_test api_test.c)
target_link_libraries(rung_c_test PRIVATE rung::c)
set_target_properties(rung_c_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
target_compile_options(rung_c_test PRIVATE -pedantic -Wall -Wextra -Wstrict-prototypes
                       $<$<BOOL:${RUNG_WERROR}>:-Werror>)

if(RUNG_OPENCL)
  add_test(NAME c_api_opencl COMMAND rung_c_test opencl)
endif()
if(RUNG_VULKAN)
  add_test(NAME c_api_vulkan COMMAND rung_c_test vulkan)
endif()
add_test(NAME c_api_memory COMMAND rung_c_test memory)
