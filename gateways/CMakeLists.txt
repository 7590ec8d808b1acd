add_subdirectory(resp)
add_subdirectory(http)
add_subdirectory(sqs)
