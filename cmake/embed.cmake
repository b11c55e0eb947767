# Appends to `file` a C array of that `name`, holding `text` and a NUL.
function(embed file name text)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  file(APPEND "${file}" "const char ${name}[] = \"${bytes}\";\n")
endfunction()
