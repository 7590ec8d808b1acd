muster_library(muster_tasks
  agenda.cpp branches.cpp children.cpp errors.cpp frame.cpp journal.cpp journal_warm.cpp
  journal_sending.cpp step_link.cpp steps.cpp task_record.cpp warm_handlers.cpp write_buffer.cpp)
target_include_directories(muster_tasks PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include>)
target_link_libraries(muster_tasks PUBLIC muster_pool)
