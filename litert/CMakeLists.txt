rung_layer(litert
  SOURCES builtin_code.cc model.cc
          byte_chains.cc byte_tables.cc layers.cc lower_batch_matmul.cc lower_binary.cc lower_gather.cc
          lower_image.cc lower_movement.cc lower_reduction.cc lower_unary.cc lowering.cc node.cc session.cc
          convolving.cc dynamic_range.cc lower_convolution.cc
  DEPENDS rung::graph)

# Reading and rewriting .tflite files.
find_package(FlatBuffers CONFIG REQUIRED)
target_sources(rung_litert PRIVATE file_options.cc file_tensor.cc flat_file.cc new_tables.cc quantize.cc reader.cc
               splice.cc zip_offsets.cc)
target_link_libraries(rung_litert PRIVATE flatbuffers::flatbuffers)
