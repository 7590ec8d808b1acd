muster_test(pool_test lease_state_test.cpp pool_test.cpp)
target_link_libraries(pool_test PRIVATE muster_pool)
