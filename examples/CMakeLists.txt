rung_program(rung_fake_quant_example SOURCES fake_quant.cc DEPENDS rung::backends rung::tasks)
add_test(NAME example COMMAND rung_fake_quant_example)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "-1 -0.25 0 0.5 1 \n")

foreach(api IN LISTS RUNG_HOST_APIS)
  rung_program(rung_embed_${api}_example SOURCES embed_${api}.cc
               DEPENDS rung::backends rung::graph ${RUNG_${api}_LOADER})
  add_test(NAME example_embed_${api} COMMAND rung_embed_${api}_example)
  rung_check_api_use(example_embed_${api})
  set_tests_properties(example_embed_${api} PROPERTIES PASS_REGULAR_EXPRESSION "1 5 9 9 13 17 17 21 \n")
endforeach()

rung_program(rung_network_example SOURCES network.cc DEPENDS rung::backends rung::graph)
add_test(NAME example_network COMMAND rung_network_example)
set_tests_properties(example_network PROPERTIES PASS_REGULAR_EXPRESSION "238 rows: exact, in 1 dispatch")
