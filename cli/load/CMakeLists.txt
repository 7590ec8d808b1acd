find_package(fmt REQUIRED)
muster_library(muster_load load.cpp)
target_link_libraries(muster_load PRIVATE fmt::fmt Threads::Threads)
