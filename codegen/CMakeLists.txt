rung_layer(codegen
  SOURCES arguments.cc checker.cc dialect.cc division.cc dot.cc float_primitives.cc group_product.cc
          integer_primitives.cc intrinsics.cc kernel.cc memory.cc pick.cc packing.cc printer.cc split_lanes.cc square_root.cc value.cc
  DEPENDS rung::base)
