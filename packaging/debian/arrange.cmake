# CPack runs this on the installed tree before it packs it. It does what Debian's policy asks.
cmake_minimum_required(VERSION 3.19)
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
set(doc share/doc/qfleet)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${usr} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# `--profile functions` needs the program's symbols. libdw also reads them from this section.
run(objcopy --only-keep-debug bin/qfleet symbols)
run(strip --strip-debug symbols)
run(xz symbols)
run(strip --strip-unneeded --remove-section=.comment bin/qfleet lib/libqfleet.so)
run(objcopy --add-section .gnu_debugdata=symbols.xz bin/qfleet)
file(REMOVE ${usr}/symbols.xz)

# The library's interface may change in any release, so it stays off the linker's search path, in a
# prefix of its own. The program goes there too, since Python finds the library beside it.
set(own lib/qfleet)
file(MAKE_DIRECTORY ${usr}/${own}/bin ${usr}/${own}/lib ${usr}/${own}/share)
run(sh -c "mv bin/qfleet ${own}/bin && mv lib/libqfleet.so* ${own}/lib && mv lib/pkgconfig share")
run(ln -s ../${own}/bin/qfleet bin/qfleet)
run(ln -s ../../../share/qfleet ${own}/share/qfleet)
run(sh -c "sed -i -E 's,(PREFIX|prefix)}/lib,&/qfleet/lib,g' share/pkgconfig/* lib/cmake/qfleet/*")

file(MAKE_DIRECTORY ${usr}/lib/python3/dist-packages)
run(ln -s ../../../share/qfleet/python/qfleet lib/python3/dist-packages/qfleet)

file(READ ${usr}/${doc}/LICENSE licence)
file(READ ${usr}/${doc}/NOTICES notices)
string(REGEX REPLACE "^.*\n(== Chart.js)" "\\1" embedded "${notices}") # less what only the wheel has
file(WRITE ${usr}/${doc}/copyright "${licence}\nThese works are embedded in it.\n\n${embedded}")
run(install -m 644 ${CMAKE_CURRENT_LIST_DIR}/changelog ${doc})
run(gzip -9n ${doc}/changelog share/man/man1/qfleet.1)
run(chmod -R u=rwX,go=rX .) # whatever the umask is
