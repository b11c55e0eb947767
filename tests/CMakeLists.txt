pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Up to gcc 13 the leak check can misread a loaded library's thread-local block, and crash.
set(leak_options suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)
set(environment LSAN_OPTIONS=${leak_options}:intercept_tls_get_addr=0
                QFLEET=$<TARGET_FILE:cli> PYTHONDONTWRITEBYTECODE=1)
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels)

# Each C file tests one layer from within; each Python file drives the binary as a user would.
# Debian's Python is named, since that is the one for which scripts/test installs pytest.
find_program(PYTHON python3 HINTS /usr/bin)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "/test_(.+)\\.(c|py)$" ".\\1" name ${file})
  string(REPLACE / . name ${name})
  if(file MATCHES "\\.c$")
    add_executable(${name} ${file})
    target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    if(file MATCHES "^sim/api/")
      target_link_libraries(${name} sim.api Threads::Threads m PkgConfig::cmocka)
    else()
      target_link_libraries(${name} sim.launch sim.sumo monitor.compare PkgConfig::cmocka)
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS sanitized)
  else()
    add_test(NAME ${name} COMMAND ${PYTHON} -m pytest -q -rs -p no:cacheprovider
             ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 FIXTURES_REQUIRED kernels
                       ENVIRONMENT "${environment};POCL_CACHE_DIR=${kernels}/${name}")
  list(APPEND names ${name})
endforeach()

# Two builds of one kernel at once can corrupt PoCL's cache, so each file has a cache of its own.
add_test(NAME kernels COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fill-caches $<TARGET_FILE:cli> ${kernels} ${names})
set_tests_properties(kernels PROPERTIES FIXTURES_SETUP kernels ENVIRONMENT "${environment}")
set_property(TEST gpu.shard APPEND PROPERTY ENVIRONMENT QFLEET_KERNEL=lean) # as users get them

# These would see another test's fleet, so they take turns before the rest. A compiler may run.
set(watchers monitor.live.dashboard monitor.profile.profiles monitor.service.watching)
set_tests_properties(${watchers} PROPERTIES RESOURCE_LOCK fleets)
list(REMOVE_ITEM names ${watchers})
set_tests_properties(${names} PROPERTIES DEPENDS "${watchers}")
# This one names whatever holds a run up, so it has the machine to itself, at the end.
list(REMOVE_ITEM names monitor.collect.bottlenecks)
add_test(NAME quiet COMMAND flock ${PROJECT_BINARY_DIR}/busy.lock true) # .ci/run holds it for its linters
set_tests_properties(quiet PROPERTIES TIMEOUT 1200 DEPENDS "${watchers};${names}")
set_tests_properties(monitor.collect.bottlenecks PROPERTIES RUN_SERIAL ON DEPENDS "${watchers};${names};quiet")

# The longest start first, so that none is left running alone.
set_tests_properties(gpu.devices python.package python.pip sim.scenario.controller_files sim.launch.ranks
                     sim.launch.lifecycle sim.launch.faults sim.launch.namespaces sim.core.pinned
                     sim.core.one_answer viewer.report PROPERTIES COST 1000)
set_tests_properties(agents.control.controllers cli.manual python.driving python.faults viewer.live
                     sim.launch.chaos sim.sweep.sweep gpu.shard sim.api.library PROPERTIES COST 500)

# These run under the sanitizers even without --all, as do the C tests but for the slowest.
set_tests_properties(gpu.shard PROPERTIES LABELS "")
set_tests_properties(comms.transport.keys sim.core.pinned sim.launch.chaos PROPERTIES LABELS sanitized)

# The references for tests/benchmarks/speed.py, which builds them.
foreach(name floor ring)
  add_executable(${name} EXCLUDE_FROM_ALL benchmarks/${name}.c)
  target_link_libraries(${name} base PkgConfig::libzmq)
endforeach()
target_compile_options(floor PRIVATE -march=native)

add_subdirectory(fuzz)
