find_path(FP16_INCLUDE_DIR fp16.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

rung_layer(gpu
  SOURCES argument_packing.cc atomic_file.cc copy.cc device.cc device_info.cc disk_cache.cc dispatch_order.cc
          dot_peak.cc host_tensor.cc launch.cc plan.cc probe.cc program_cache.cc runtime.cc sequence.cc timing.cc
          tuner.cc
  DEPENDS rung::base rung::codegen rung::quant)
target_include_directories(rung_gpu SYSTEM PRIVATE ${FP16_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
rung_optimize_for_speed(host_tensor.cc)
