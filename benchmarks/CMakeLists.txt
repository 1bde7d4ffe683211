find_package(benchmark CONFIG REQUIRED)
add_subdirectory(quant)
