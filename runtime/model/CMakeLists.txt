muster_library(muster_model address.cpp command.cpp cron_expression.cpp declaration.cpp
  encoding.cpp error.cpp glob.cpp id.cpp job.cpp message.cpp queue.cpp resources.cpp task.cpp
  text.cpp time.cpp timetable.cpp topic.cpp weight.cpp)
target_link_libraries(muster_model PUBLIC Boost::headers PRIVATE ${CCTZ_LIBRARY})
