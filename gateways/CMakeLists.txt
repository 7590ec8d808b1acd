add_subdirectory(resp)
add_subdirectory(http)
