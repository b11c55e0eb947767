# Without QFLEET_FUZZ these are only described, for clang-tidy, and cannot be linked.
# After the name come the functions for which the target has a STAND_IN, besides those of fuzz.c.
function(add_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL fuzz_${name}.c)
  set(stand_ins file_exists file_read_text fopen output_save log_line ${ARGN})
  list(TRANSFORM stand_ins PREPEND LINKER:--wrap=)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer ${stand_ins})
  target_link_libraries(fuzz_${name} fuzz bench sim.launch sim.calibration sim.sumo)
endfunction()

add_library(fuzz OBJECT EXCLUDE_FROM_ALL fuzz.c mutate.c)
target_link_libraries(fuzz base)

add_fuzzer(wire mailbox_send mailbox_post clock_gettime)
add_fuzzer(protocol mailbox_open_program_socket mailbox_answer mailbox_send process_read clock_gettime)
add_fuzzer(scenario route_sample)
add_fuzzer(route)
add_fuzzer(report)
add_fuzzer(log)
add_fuzzer(sumo gzopen trips_make)
target_sources(fuzz_sumo PRIVATE city_run.c)
