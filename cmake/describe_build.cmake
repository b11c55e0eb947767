# Writes the definitions for base/build.h. It runs at every build, so that the commit is current,
# and leaves the file alone when nothing has changed.
set(commit "")
if(EXISTS "${SOURCE}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
                  WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE commit
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
const char build_version[] = "@VERSION@";
const char build_commit[] = "@commit@";
const char build_type[] = "@TYPE@";
const char build_source_folder[] = "@SOURCE@";
]])
