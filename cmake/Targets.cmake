# muster_library(NAME SOURCE...) and muster_program(NAME SOURCE...) declare a target with the
# project's warnings. Internal headers are included by their path from the top folder.

function(muster_target_defaults name)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # Designated initialisers leave fields to their defaults on purpose.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion
    -Wno-missing-field-initializers $<$<BOOL:${MUSTER_WERROR}>:-Werror>)
  # GCC 12 sees overlaps and uninitialised reads in std::string and std::optional that are not there.
  target_compile_options(${name} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
  if(MUSTER_UNITY)
    # Most of the compiler's time goes to headers and their templates, which a target's sources
    # share. With no batches, a new source cannot bring two others together for the first time.
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    # GCC takes an included source for a header, which should not use anonymous namespaces.
    target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

function(muster_library name)
  add_library(${name} STATIC ${ARGN})
  if(NOT PROJECT_IS_TOP_LEVEL)
    # A project that embeds Muster builds only what it links.
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  muster_target_defaults(${name})
endfunction()

function(muster_program name)
  add_executable(${name} ${ARGN})
  muster_target_defaults(${name})
endfunction()
