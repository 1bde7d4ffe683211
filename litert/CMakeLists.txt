rung_layer(litert
  SOURCES builtin_code.cc model.cc
  DEPENDS rung::tasks)
