find_package(nlohmann_json CONFIG REQUIRED)

rung_layer(graph
  SOURCES builder_core.cc builder_layers.cc executable.cc fusion.cc graph.cc graphviz.cc lower_markers.cc
          memory_plan.cc memory_search.cc passes.cc placement.cc redirect.cc reference.cc schedule.cc step_times.cc
  DEPENDS rung::tasks)
target_link_libraries(rung_graph PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
