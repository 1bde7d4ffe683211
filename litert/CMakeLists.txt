rung_layer(litert
  SOURCES builtin_code.cc model.cc
          lower_movement.cc lowering.cc node.cc session.cc
  DEPENDS rung::tasks)

if(TARGET rung::graph)
  target_link_libraries(rung_litert PUBLIC rung::graph)
else()
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/graph ${PROJECT_BINARY_DIR}/include/litert/rung/graph SYMBOLIC)
endif()
