# `cmake --install` gives two components: `program`, and `library`, a package for
# `find_package(muster)` with the targets muster::muster, muster::http and muster::supervisors.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)

# The libraries are static, so those that the public ones use go with them.
set(libraries)
set(pending muster_api)
if(TARGET muster_api_http)
  list(APPEND pending muster_api_http)
endif()
while(pending)
  list(POP_FRONT pending library)
  if(library MATCHES "^muster_" AND NOT library IN_LIST libraries)
    list(APPEND libraries ${library})
    get_property(used TARGET ${library} PROPERTY LINK_LIBRARIES)
    list(APPEND pending ${used})
  endif()
endwhile()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/muster)
install(TARGETS ${libraries} EXPORT muster)
install(EXPORT muster NAMESPACE muster:: FILE muster-targets.cmake DESTINATION ${package_folder})
install(DIRECTORY api/include/ supervisors/include/ DESTINATION include)

write_basic_package_version_file(muster-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/muster-config.cmake cmake/Dependencies.cmake cmake/FindCAF.cmake
  ${PROJECT_BINARY_DIR}/muster-config-version.cmake DESTINATION ${package_folder})

if(MUSTER_BUILD_PROGRAM)
  install(TARGETS muster_cli COMPONENT program)
  install(CODE "
    set(muster_program \"$<TARGET_FILE:muster_cli>\")
    set(muster_man_folder \"${CMAKE_INSTALL_MANDIR}\")
    set(muster_data_folder \"${CMAKE_INSTALL_DATADIR}\")
    string(RANDOM muster_scratch)
    string(PREPEND muster_scratch \"${PROJECT_BINARY_DIR}/manual-\")
    include(\"${CMAKE_CURRENT_LIST_DIR}/Manual.cmake\")" COMPONENT program)
endif()
