# With GCC the delegate is optimized as a whole when it is linked. For that the layers' objects hold the compiler's
# intermediate code beside their machine code.
include(CheckLinkerFlag)
set(RUNG_WHOLE_DELEGATE OFF)
if(RUNG_SMALL AND RUNG_BUILD_DELEGATE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_OBJCOPY
   AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  check_linker_flag(CXX -flto RUNG_HAS_LTO)
  set(RUNG_WHOLE_DELEGATE ${RUNG_HAS_LTO})
endif()

# The compiler settings of every rung target.
function(rung_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  # Host arithmetic is the reference, so a multiply and an add must round twice on every processor.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra -Wshadow
                         -Wno-missing-field-initializers $<$<BOOL:${RUNG_WERROR}>:-Werror>)
endfunction()

# Lets the linker drop what is not called. Nearly all of rung's host code builds kernels, once, so it is compiled
# for size; a source file that loops over tensors asks for speed with rung_optimize_for_speed.
function(rung_make_small target)
  if(RUNG_SMALL)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    # A frame pointer shortens the unwind tables by more than it costs.
    target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections -fno-omit-frame-pointer
                           $<$<NOT:$<CONFIG:Debug>>:-Os>)
    # These need no dynamic_cast, and have many lambdas, whose names std::function would keep.
    if(target MATCHES "^rung_(codegen|tasks|graph|litert)$")
      target_compile_options(${target} PRIVATE -fno-rtti)
    endif()
  endif()
endfunction()

function(rung_optimize_for_speed)
  if(RUNG_SMALL)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>)
  endif()
endfunction()

# Makes a folder in which the current one is <rung/NAME/...>, and nothing else is.
function(rung_include_root result name)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/rung)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/rung/${name} SYMBOLIC)
  set(${result} ${root} PARENT_SCOPE)
endfunction()

# rung_layer(NAME SOURCES ... DEPENDS ...) makes the library rung::NAME of the current folder.
# Each layer gets an include root that holds only itself, so including a layer that is not among
# DEPENDS fails to compile.
function(rung_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDS")
  rung_include_root(root ${name})
  add_library(rung_${name} STATIC ${arg_SOURCES})
  add_library(rung::${name} ALIAS rung_${name})
  target_include_directories(rung_${name} PUBLIC $<BUILD_INTERFACE:${root}>)
  target_link_libraries(rung_${name} PUBLIC ${arg_DEPENDS})
  target_compile_features(rung_${name} PUBLIC cxx_std_20)
  # Users compile the headers' inline functions.
  target_compile_options(rung_${name} INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
  set_target_properties(rung_${name} PROPERTIES EXPORT_NAME ${name})
  rung_configure(rung_${name})
  rung_make_small(rung_${name})
  if(RUNG_WHOLE_DELEGATE)
    target_compile_options(rung_${name} PRIVATE -flto -ffat-lto-objects)
    # The library keeps only machine code: the rest would slow every other link, and suits only this release of GCC.
    add_custom_command(TARGET rung_${name} POST_BUILD VERBATIM
      COMMAND ${CMAKE_OBJCOPY} -R .gnu.lto_* -R .gnu.debuglto_* $<TARGET_FILE:rung_${name}>)
  endif()
endfunction()

# rung_program(NAME SOURCES ... DEPENDS ...) makes an executable.
function(rung_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_DEPENDS})
  rung_configure(${name})
endfunction()

# For a program or shared object: leaves out what is not called, and suits Android's 16 KB pages.
function(rung_link_whole target)
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed LINKER:-z,max-page-size=16384)
  if(RUNG_VULKAN)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:rung_without_spirv_tools>)
  endif()
endfunction()

# rung_shared_object(NAME OUTPUT_NAME SOURCES ... DEPENDS ...) makes a shared object that exports only what the
# folder's exports.map lists, so that another Abseil or glslang in the process meets nothing of rung's.
function(rung_shared_object name output_name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;DEPENDS")
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${name} SHARED ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_DEPENDS})
  rung_configure(${name})
  rung_make_small(${name})
  rung_link_whole(${name})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${output_name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LINK_DEPENDS ${exports})
endfunction()
