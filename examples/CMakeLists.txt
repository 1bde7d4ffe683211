rung_program(rung_fake_quant_example SOURCES fake_quant.cc DEPENDS rung::backends rung::tasks)
add_test(NAME example COMMAND rung_fake_quant_example)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "-1 -0.25 0 0.5 1 \n")
