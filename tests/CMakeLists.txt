pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Up to gcc 13 the leak check can misread a loaded library's thread-local block, and crash.
set(leak_options suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)
set(environment LSAN_OPTIONS=${leak_options}:intercept_tls_get_addr=0
                QFLEET=$<TARGET_FILE:cli> PYTHONDONTWRITEBYTECODE=1)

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
      target_link_libraries(${name} sim.launch monitor.compare PkgConfig::cmocka)
    endif()
    add_test(NAME ${name} COMMAND ${name})
  else()
    add_test(NAME ${name} COMMAND ${PYTHON} -m pytest -q -rs -p no:cacheprovider
             ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT "${environment}")
endforeach()

# These watch the whole machine, so another test's fleet would show in what they see.
set_tests_properties(monitor.collect.bottlenecks monitor.live.dashboard monitor.profile.profiles
                     monitor.service.watching PROPERTIES RUN_SERIAL ON)

# The references for tests/benchmarks/speed.py, which builds them.
foreach(name floor ring)
  add_executable(${name} EXCLUDE_FROM_ALL benchmarks/${name}.c)
  target_link_libraries(${name} base PkgConfig::libzmq)
endforeach()
target_compile_options(floor PRIVATE -march=native)

add_subdirectory(fuzz)
