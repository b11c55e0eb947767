cmake_minimum_required(VERSION 3.18)
project(qfleet VERSION 0.2.0 LANGUAGES C)

option(QFLEET_SANITIZE "Build with ASan and UBSan, and without jemalloc" OFF)
option(QFLEET_FUZZ "Build the libFuzzer targets, with clang; implies QFLEET_SANITIZE" OFF)
option(QFLEET_WERROR "Treat compiler warnings as errors" OFF)
option(QFLEET_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE NCURSES_WIDECHAR=1 CL_TARGET_OPENCL_VERSION=120)
# Contraction would make results depend on the processor. The other two change no result; gcc does
# not vectorise without them.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
# The library keeps only the functions that it uses, and no other can be put in their place.
add_compile_options(-ffunction-sections -fdata-sections -fno-semantic-interposition)
# Text is cut short on purpose, and callbacks cannot choose their parameters.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2
                    -Wno-format-nonliteral -Wno-unused-parameter
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    $<$<BOOL:${QFLEET_WERROR}>:-Werror>)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# The versions are those that brought zmq_curve_public, json_object_update_new and enum MHD_Result.
foreach(module libuv libzmq>=4.2 OpenCL>=1.2 jansson>=2.13 yaml-0.1 ncursesw libdw libzstd zlib
               expat libmicrohttpd>=0.9.71)
  string(REGEX REPLACE ">=.*" "" package ${module})
  pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${module})
endforeach()
find_library(CSV_LIBRARY csv REQUIRED)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(READ ${CHART_JS} chart_banner LIMIT 100)
if(chart_banner MATCHES "Chart.js v([12]\\.[0-9.]+)")
  message(FATAL_ERROR "${CHART_JS} is Chart.js ${CMAKE_MATCH_1}; name version 3 with -DCHART_JS=PATH")
endif()
find_path(RANDOM123 threefry.h PATH_SUFFIXES Random123 REQUIRED)
pkg_check_modules(xxhash REQUIRED libxxhash>=0.8) # only its header is used

if(QFLEET_FUZZ)
  set(QFLEET_SANITIZE ON)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

set(build_type ${CMAKE_BUILD_TYPE})
if(QFLEET_SANITIZE)
  string(APPEND build_type +sanitizers)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # More optimisation or debugging information would cost more time than it saves.
  add_compile_options(${sanitizers} -fno-omit-frame-pointer -Og -g1)
  # Clang would stop at NULL + 0, the end of every empty array, which C2y defines and gcc allows.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
  add_link_options(${sanitizers})
  if(CMAKE_C_COMPILER_ID STREQUAL Clang) # or a driver's `new` would leave no stack to suppress it by
    add_link_options(-fsanitize-link-c++-runtime)
    link_libraries(stdc++)
  endif()
endif()

include(cmake/layers.cmake)
if(QFLEET_FUZZ) # no fuzzer steps a car, and the tests that do would be several times slower
  target_compile_options(gpu PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

add_custom_target(describe_build
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DTYPE=${build_type} -DOUTPUT=${PROJECT_BINARY_DIR}/build_description.c
          -P ${PROJECT_SOURCE_DIR}/cmake/describe_build.cmake
  BYPRODUCTS build_description.c VERBATIM)
target_sources(base PRIVATE build_description.c)
add_dependencies(base describe_build)

# Each file after those that it includes.
set(kernel_sources features/openclfeatures.h features/compilerfeatures.h array.h threefry.h)
list(TRANSFORM kernel_sources PREPEND ${RANDOM123}/)
foreach(header math/portable math/arithmetic models/parts models/model models/state models/random models/path
               models/vehicle models/tyres models/sensors models/filter models/radio models/walls models/lidar
               models/network models/city control/car
               control/followers control/leader control/steering models/score traffic/bodies
               traffic/legs traffic/outlook traffic/right_of_way traffic/claims traffic/look_round
               traffic/entry traffic/full_lanes stages/fleet stages/beacons stages/nearest
               stages/noise stages/strays stages/strays_sight
               stages/schedules stages/stage_radio stages/stage_neighbours stages/stage_channel
               stages/stage_replay stages/stage_traffic
               stages/stage_sensors stages/stage_estimate stages/stage_surroundings
               stages/stage_control stages/stage_motion stages/launch
               stages/prefetch step
               city/driver city/route city/contacts city/junction city/claims city/look_ahead city/gaps
               city/lane_changes city/departure city/radio city/control city/gridlock city/lists
               city/motion city/step)
  list(APPEND kernel_sources ${PROJECT_SOURCE_DIR}/agents/${header}.h)
endforeach()
list(APPEND kernel_sources ${PROJECT_SOURCE_DIR}/gpu/kernel.cl ${PROJECT_SOURCE_DIR}/gpu/controller_files.cl)
add_custom_command(OUTPUT kernel_source.c
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${kernel_sources}" -DOUTPUT=kernel_source.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_kernel.cmake
  DEPENDS ${kernel_sources} cmake/embed_kernel.cmake cmake/embed.cmake VERBATIM)
target_sources(gpu PRIVATE kernel_source.c)

set(viewer ${PROJECT_SOURCE_DIR}/viewer)
file(GLOB scripts CONFIGURE_DEPENDS viewer/*.js)
list(PREPEND scripts ${CHART_JS})
add_custom_command(OUTPUT page_source.c
  COMMAND ${CMAKE_COMMAND} -DPAGE=${viewer}/page.html -DSTYLE=${viewer}/page.css "-DSCRIPTS=${scripts}"
          -DOUTPUT=page_source.c -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS ${scripts} viewer/page.html viewer/page.css cmake/embed_page.cmake cmake/embed.cmake VERBATIM)
target_sources(monitor.report PRIVATE page_source.c)
set_source_files_properties(kernel_source.c page_source.c PROPERTIES COMPILE_OPTIONS
                            -Wno-overlength-strings)

if(NOT QFLEET_FUZZ)
  add_subdirectory(packaging)
  add_custom_target(product) # what is installed, without the tests
  add_dependencies(product cli sim.api manual)
endif()
if(QFLEET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
