# A layer is a folder and a target, such as sim/core and sim.core. Its include path holds a link to
# that folder alone, so it can include only itself, the layers that it names, and what those may.
# A layer can name only those above it here, so there is no cycle.
function(expose target scope path)
  set(link ${PROJECT_BINARY_DIR}/layers/${target}/${path})
  get_filename_component(parent ${link} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${link} SYMBOLIC)
  target_include_directories(${target} ${scope} ${PROJECT_BINARY_DIR}/layers/${target})
endfunction()

function(add_layer folder)
  string(REPLACE / . target ${folder})
  foreach(used IN LISTS ARGN)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${folder} names ${used}, which is not a layer below it")
    endif()
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  set(scope PUBLIC)
  if(folder STREQUAL cli)
    add_executable(${target} ${sources})
  elseif(folder STREQUAL sim/api)
    add_library(${target} SHARED ${sources})
    set(scope PRIVATE)
  elseif(sources)
    add_library(${target} STATIC ${sources})
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  expose(${target} ${scope} ${folder})
  target_link_libraries(${target} ${scope} ${ARGN})
endfunction()

# libqfleet, from the bottom up. None of these may use ZeroMQ, libuv, curses or jemalloc.
add_layer(base PkgConfig::jansson Threads::Threads)
target_link_libraries(base PUBLIC ${CSV_LIBRARY} m ${CMAKE_DL_LIBS})
add_layer(agents/math)
# Threefry uses no intrinsics, and reading their headers is most of the work on a small file.
target_compile_definitions(agents.math INTERFACE R123_USE_SSE=0)
add_layer(agents/models agents.math)
add_layer(agents/control agents.models)
add_layer(agents/traffic agents.models)
add_layer(agents/stages agents.control agents.traffic)
expose(agents.stages INTERFACE agents/step.h)
add_layer(agents/city agents.stages)
add_layer(gpu base agents.city PkgConfig::OpenCL)
add_layer(comms/topology base)
add_layer(monitor/metrics comms.topology)
add_layer(sim/input base PkgConfig::yaml-0.1)
add_layer(sim/road sim.input agents.models monitor.metrics)
add_layer(sim/network sim.road agents.control agents.traffic)
pkg_check_modules(stb REQUIRED stb) # only a header is used
add_layer(sim/obstacles sim.road)
add_layer(sim/sumo sim.road PkgConfig::expat PkgConfig::zlib)
add_layer(sim/city sim.sumo)
add_layer(sim/core sim.network sim.city sim.obstacles gpu)
add_layer(sim/settings sim.core)
add_layer(sim/scenario sim.settings)
add_layer(sim/api sim.scenario)

# The rest of the program.
add_layer(comms/process base PkgConfig::libuv)
add_layer(comms/transport comms.topology comms.process PkgConfig::libzmq)
add_layer(monitor/platform monitor.metrics)
add_layer(monitor/collect monitor.platform comms.transport)
target_link_libraries(monitor.collect PRIVATE resolv)
add_layer(monitor/report monitor.collect)
add_layer(monitor/profile monitor.report PkgConfig::libdw)
add_layer(monitor/compare monitor.report)
add_layer(monitor/service monitor.report PkgConfig::libmicrohttpd)
add_layer(monitor/live monitor.service PkgConfig::ncursesw)
add_layer(sim/external sim.core monitor.service)
add_layer(sim/checkpoint sim.scenario PkgConfig::libzstd)
add_layer(sim/recording sim.checkpoint monitor.collect PkgConfig::zlib)
add_layer(sim/hosts sim.scenario monitor.platform comms.transport)
add_layer(sim/worker sim.external sim.recording sim.hosts monitor.profile)
add_layer(sim/launch sim.worker monitor.live)
add_layer(sim/sweep sim.hosts monitor.report)
add_layer(bench sim.hosts monitor.compare)
add_layer(sim/scripts sim.launch)
add_layer(sim/calibration sim.scenario monitor.report)
add_layer(cli bench sim.scripts sim.sweep sim.calibration)
set_target_properties(cli PROPERTIES OUTPUT_NAME qfleet)

target_include_directories(sim.api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:include>)
set(exports ${PROJECT_SOURCE_DIR}/sim/api/exports.map)
target_link_options(sim.api PRIVATE LINKER:--version-script=${exports},--gc-sections,--as-needed)
set_target_properties(sim.api PROPERTIES OUTPUT_NAME qfleet EXPORT_NAME qfleet LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION 0)

# The passes that these turn off rewrite a loop's selects in ways that gcc 12 cannot vectorise.
set_source_files_properties(gpu/native_step.c gpu/native_traffic.c sim/calibration/tile_motion.c
  PROPERTIES COMPILE_OPTIONS
  "$<$<C_COMPILER_ID:GNU>:-fno-tree-pre;-fno-tree-sink;-fno-thread-jumps>")
# One binary serves every x86-64, and gpu/native.c chooses the widest step that the processor has.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT QFLEET_SANITIZE)
  set(flags_256 -mavx2 -mbmi2)
  set(flags_512 ${flags_256} -mavx512f -mavx512vl -mavx512dq -mavx512bw -mprefer-vector-width=512)
  foreach(bits 256 512)
    add_library(gpu.${bits} OBJECT gpu/native_step.c gpu/native_traffic.c)
    target_link_libraries(gpu.${bits} agents.stages)
    expose(gpu.${bits} PRIVATE gpu)
    target_compile_definitions(gpu.${bits} PRIVATE QFLEET_VECTOR_BITS=${bits})
    # gcc would make each integer constant anew in every loop, by way of a scalar register.
    target_compile_options(gpu.${bits} PRIVATE ${flags_${bits}}
                           $<$<C_COMPILER_ID:GNU>:-mtune-ctrl=^inter_unit_moves_to_vec>)
    target_sources(gpu PRIVATE $<TARGET_OBJECTS:gpu.${bits}>)
  endforeach()
  # With only 16 registers it pays to unroll a tile's four turns, and to order them for fewer spills.
  target_compile_options(gpu.256 PRIVATE
    "$<$<C_COMPILER_ID:GNU>:--param=max-completely-peeled-insns=1200;-fschedule-insns;-fsched-pressure>")
  target_compile_definitions(gpu PRIVATE QFLEET_HAS_WIDE_STEPS)
endif()
# Checks stop it from vectorising anyway, and inlined whole with them it takes minutes to compile.
if(QFLEET_SANITIZE)
  set_source_files_properties(gpu/native_step.c gpu/native_traffic.c gpu/native_city.c gpu/car_perception.c sim/core/car_figures.c sim/core/car_observations.c
                              PROPERTIES COMPILE_DEFINITIONS always_inline=unused)
endif()

if(NOT QFLEET_SANITIZE) # under ASan jemalloc would be bypassed, and its statistics frozen
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(monitor.platform PUBLIC PkgConfig::jemalloc)
  target_compile_definitions(monitor.platform PRIVATE QFLEET_JEMALLOC)
endif()
