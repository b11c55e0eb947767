# Writes the definitions for base/build.h. It runs at every build, so that the commit is current,
# and leaves the file alone when nothing has changed.
set(commit "")
if(EXISTS "${SOURCE}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
                  WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE commit
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
foreach(folder base agents gpu comms monitor sim cli include)
  file(GLOB_RECURSE found "${SOURCE}/${folder}/*.[ch]" "${SOURCE}/${folder}/*.cl")
  list(APPEND sources ${found})
endforeach()
foreach(source IN LISTS sources)
  file(MD5 "${source}" part)
  string(MD5 digest "${digest}${part}")
endforeach()
string(SUBSTRING "${digest}" 0 12 digest)
file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
const char build_version[] = "@VERSION@";
const char build_commit[] = "@commit@";
const char build_digest[] = "@digest@";
const char build_type[] = "@TYPE@";
const char build_source_folder[] = "@SOURCE@";
]])
