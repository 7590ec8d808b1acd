muster_library(muster_model
  actor.cpp command.cpp encoding.cpp error.cpp glob.cpp id.cpp job.cpp queue.cpp resources.cpp
  text.cpp time.cpp timings.cpp topic.cpp weight.cpp
  cluster/address.cpp
  cron/cron_expression.cpp cron/timetable.cpp
  filter/conditions.cpp filter/expression.cpp filter/filter.cpp filter/policy.cpp
  sqs/declaration.cpp sqs/message.cpp
  tasks/journal.cpp tasks/task.cpp)
target_link_libraries(muster_model PUBLIC Boost::headers
  PRIVATE ${CCTZ_LIBRARY} nlohmann_json::nlohmann_json)
