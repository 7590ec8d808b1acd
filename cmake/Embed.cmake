# muster_embed(NAME FOLDER) declares a library that holds the folder's files, for
# gateways/http/files.hpp. The assembler reads them, which is far quicker than arrays of numbers.

function(muster_embed name folder)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  set(blobs "")
  set(rows "")
  set(files)
  foreach(path IN LISTS paths)
    list(LENGTH files number)
    list(APPEND files ${folder}/${path})
    set(start muster_file_${number})
    string(APPEND blobs
      "asm(R\"(.pushsection .rodata\n${start}: .incbin \"${folder}/${path}\"\n${start}_end:\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${start}[], ${start}_end[];\n")
    string(APPEND rows "    {\"/${path}\", {${start}, ${start}_end}},\n")
  endforeach()

  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "gateways/http/files.hpp"
@blobs@
std::vector<muster::http::File> muster::http::embedded_files() {
  return {
@rows@  };
}
]])
  muster_library(${name} ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}")
  # A compiler cache does not see what the assembler reads.
  # Link-time optimisation does not see the symbols that assembly defines.
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF CXX_COMPILER_LAUNCHER ""
    INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()
