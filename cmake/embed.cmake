# Script mode: writes OUTPUT, a C file that holds each of FILES (relative to ROOT) as a string.
set(arrays "")
set(table "")
foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(MAKE_C_IDENTIFIER "${file}" name)
  string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}0};\n")
  string(APPEND table "    {\"${file}\", (const char *)${name}},\n")
endforeach()
file(WRITE "${OUTPUT}"
     "#include \"base/embedded.h\"\n${arrays}const SourceFile embedded_files[] = {\n${table}    {NULL, NULL},\n};\n")
