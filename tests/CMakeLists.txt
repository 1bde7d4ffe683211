find_package(GTest CONFIG REQUIRED)
add_subdirectory(quant)
