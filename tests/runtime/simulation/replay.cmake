# Seeds replay exactly: in another process, and whether or not they are traced.

function(digest_of result)
  execute_process(COMMAND ${SIMULATE} ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  if(NOT output MATCHES "digest ([0-9a-f]+)")
    message(FATAL_ERROR "muster-simulate printed no digest")
  endif()
  set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

digest_of(first --seed 1 --count ${COUNT})
digest_of(again --seed 1 --count ${COUNT} --trace)
digest_of(other --seed 2 --count ${COUNT})
if(NOT first STREQUAL again)
  message(FATAL_ERROR "the same seeds gave the digests ${first} and ${again}")
endif()
if(first STREQUAL other)
  message(FATAL_ERROR "other seeds gave the same digest")
endif()
