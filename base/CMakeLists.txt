rung_layer(base
  SOURCES data_type.cc partial_shape.cc shape.cc status.cc
  DEPENDS absl::status absl::statusor absl::strings)
rung_optimize_for_speed(data_type.cc shape.cc)
