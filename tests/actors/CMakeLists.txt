add_subdirectory(pool)

muster_test(links_test links_test.cpp)
target_link_libraries(links_test PRIVATE muster_actors muster_storage)
