# Under ThreadSanitizer, every program that has actors gets these wrappers.
add_library(muster_mailboxes OBJECT mailboxes.cpp)
muster_target_defaults(muster_mailboxes)
if(MUSTER_SANITIZE STREQUAL thread)
  target_link_libraries(muster_supervisors INTERFACE $<BUILD_INTERFACE:$<TARGET_OBJECTS:muster_mailboxes>>)
  add_dependencies(muster_supervisors muster_mailboxes)
endif()
