# For `pip install ./python`: adds the program and the library where they can be built. Elsewhere the
# package is installed alone, for a qfleet that is there already, and keeps the reason for its errors.
cmake_minimum_required(VERSION 3.18)
project(qfleet_python NONE)

set(QFLEET_BUILD "" CACHE PATH "A finished build, from which to take the program and the library")

if(NOT QFLEET_BUILD)
  # A project apart, so that it may fail to configure. An error in compiling still stops pip.
  set(QFLEET_BUILD ${PROJECT_BINARY_DIR}/build)
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR}/.. -B ${QFLEET_BUILD}
                          -G ${CMAKE_GENERATOR} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
                          -DQFLEET_TESTS=OFF
                  RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE errors)
  if(failed)
    string(REGEX MATCHALL "[^\n]*(Package '[^\n]*not found|No package '|Requested ')[^\n]*" missing "${output}")
    string(JOIN "\n" reason ${missing} "${errors}")
    message(WARNING "Installing the Python package without the program and the library:\n${reason}")
    file(WRITE ${PROJECT_BINARY_DIR}/not_built.txt "${reason}")
    install(FILES ${PROJECT_BINARY_DIR}/not_built.txt DESTINATION ${SKBUILD_PLATLIB_DIR}/qfleet
            COMPONENT wheel_code)
    return()
  endif()
  add_custom_target(product ALL ${CMAKE_COMMAND} --build ${QFLEET_BUILD} USES_TERMINAL VERBATIM)
endif()

foreach(component wheel_code wheel_share)
  install(SCRIPT ${QFLEET_BUILD}/cmake_install.cmake COMPONENT ${component})
endforeach()
