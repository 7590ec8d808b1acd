cmake_minimum_required(VERSION 3.25)
project(muster VERSION 0.1.0 DESCRIPTION "A supervised, durable job runtime" LANGUAGES CXX)

option(MUSTER_BUILD_PROGRAM "Build `muster`, with the gateways that only it serves" ${PROJECT_IS_TOP_LEVEL})
option(MUSTER_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MUSTER_BUILD_EXAMPLES "Build the examples and the load driver" ${PROJECT_IS_TOP_LEVEL})
# Only under the compilers that CI runs: a newer one's warning must not stop a user's build.
set(ci_compiler OFF)
if(PROJECT_IS_TOP_LEVEL AND "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 14)\\.")
  set(ci_compiler ON)
endif()
option(MUSTER_WERROR "Treat warnings as errors" ${ci_compiler})
option(MUSTER_UNITY "Compile the sources of each target as one file" ON)
set(MUSTER_SANITIZE "" CACHE STRING "Sanitizers to build with, as in -fsanitize=address,undefined")

# Ours come first, since a project that embeds Muster may have modules of the same names.
list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)
include(Dependencies)
include(Targets)

# Each folder may use only those before it.
add_subdirectory(supervisors)
add_subdirectory(runtime)
add_subdirectory(tls)
add_subdirectory(protocol)
add_subdirectory(actors)
add_subdirectory(gateways)
add_subdirectory(api)
if(MUSTER_BUILD_PROGRAM)
  add_subdirectory(client)
  add_subdirectory(cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(Install)
endif()

if(MUSTER_BUILD_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(MUSTER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
