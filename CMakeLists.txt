cmake_minimum_required(VERSION 3.25)
project(rung VERSION 0.1.0 LANGUAGES CXX)

option(RUNG_OPENCL "Build the OpenCL back end" ON)
option(RUNG_VULKAN "Build the Vulkan back end" ON)
option(RUNG_BUILD_CLI "Build the rung program" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_BUILD_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
include(cmake/Targets.cmake)

add_subdirectory(base)
add_subdirectory(quant)
#LAYERS

if(RUNG_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
