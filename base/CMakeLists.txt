rung_layer(base
  SOURCES data_type.cc partial_shape.cc shape.cc
  DEPENDS absl::status absl::statusor absl::strings)
