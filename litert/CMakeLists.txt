find_package(FlatBuffers CONFIG REQUIRED)

rung_layer(litert
  SOURCES builtin_code.cc model.cc session.cc
          # Lowering operators to a network.
          byte_chains.cc byte_tables.cc convolving.cc dynamic_range.cc layers.cc lower_batch_matmul.cc
          lower_binary.cc lower_convolution.cc lower_gather.cc lower_image.cc lower_movement.cc
          lower_reduction.cc lower_unary.cc lowering.cc node.cc
          # Reading and rewriting .tflite files.
          file_options.cc file_tensor.cc flat_file.cc new_tables.cc quantize.cc reader.cc splice.cc zip_offsets.cc
  DEPENDS rung::graph)
target_link_libraries(rung_litert PRIVATE flatbuffers::flatbuffers)
