# What is installed: under a prefix, in the Debian package and in the wheel. The program and the library
# find their examples in ../share/qfleet, wherever the whole is put.
set(generated ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT qfleet.1 scenario.schema.json
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:cli> -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${generated} -P ${CMAKE_CURRENT_SOURCE_DIR}/generate.cmake
  DEPENDS cli generate.cmake manual.roff.in VERBATIM)
add_custom_target(manual ALL DEPENDS qfleet.1 scenario.schema.json)

set(root ${PROJECT_SOURCE_DIR})
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(TARGETS cli DESTINATION bin)
install(TARGETS sim.api EXPORT qfleet DESTINATION lib)
install(DIRECTORY ${root}/include/qfleet DESTINATION include)
install(EXPORT qfleet NAMESPACE qfleet:: FILE qfleet-config.cmake DESTINATION lib/cmake/qfleet)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(qfleet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${generated}/qfleet-config-version.cmake DESTINATION lib/cmake/qfleet)
configure_file(qfleet.pc.in qfleet.pc @ONLY)
install(FILES ${generated}/qfleet.pc DESTINATION lib/pkgconfig)

function(install_share)
  install(DIRECTORY ${root}/configs/ DESTINATION share/qfleet ${ARGN})
  install(DIRECTORY ${root}/python/qfleet DESTINATION share/qfleet/python ${ARGN} PATTERN __pycache__ EXCLUDE)
  install(FILES ${generated}/scenario.schema.json DESTINATION share/qfleet ${ARGN})
  install(FILES ${generated}/qfleet.1 DESTINATION share/man/man1 ${ARGN})
  install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME qfleet ${ARGN})
  install(FILES ${root}/README.md ${root}/LICENSE ${root}/NOTICES DESTINATION share/doc/qfleet ${ARGN})
  install(DIRECTORY ${root}/docs DESTINATION share/doc/qfleet ${ARGN})
  install(DIRECTORY ${root}/python/examples DESTINATION share/doc/qfleet/python ${ARGN}
          PATTERN __pycache__ EXCLUDE PATTERN logs EXCLUDE)
endfunction()
install_share()

# pip puts these under the environment's prefix, so the `qfleet` on PATH is the program itself.
# A wheel cannot hold the library's links, and `pip install --target` would leave out lib/.
install(PROGRAMS $<TARGET_FILE:cli> DESTINATION bin COMPONENT wheel_code EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:sim.api> DESTINATION libexec RENAME libqfleet.so
        COMPONENT wheel_code EXCLUDE_FROM_ALL)
install_share(COMPONENT wheel_share EXCLUDE_FROM_ALL)

set(debian ${CMAKE_CURRENT_SOURCE_DIR}/debian)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The qfleet authors <qfleet@maintainers.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "simulator and monitor of fleets of Quanser QCars")
set(CPACK_PACKAGE_DESCRIPTION
"qfleet steps platoons, traffic and cities across processes and hosts, with one
bit-exact answer, and reports both what the cars did and what the machine did.
This package has the program, the C library and the Python package.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd, python3:any (>= 3.10), \
python3-cloudpickle, python3-numpy, python3-zmq")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, openmpi-bin, python3-pandas")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${debian}/arrange.cmake)
set(CPACK_STRIP_FILES OFF) # arrange.cmake does, and keeps the names that a profile needs
include(CPack)
