rung_layer(quant
  SOURCES multiplier.cc ranges.cc
  DEPENDS rung::base)
