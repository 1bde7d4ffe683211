rung_program(rung_quant_test
  SOURCES markers_test.cc parameters_test.cc symmetric_weights_test.cc
  DEPENDS rung::quant GTest::gmock GTest::gtest_main)
add_test(NAME quant COMMAND rung_quant_test)
