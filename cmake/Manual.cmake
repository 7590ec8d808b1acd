# Run by `cmake --install`. The program writes its own man page and completions, so they always
# match it.

function(muster_install_output path)
  cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${muster_scratch})
  execute_process(COMMAND ${muster_program} ${ARGN} OUTPUT_FILE ${muster_scratch}/${name}
    COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL ${muster_scratch}/${name} DESTINATION ${folder})
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

muster_install_output(${muster_man_folder}/man1/muster.1 manual)
muster_install_output(${muster_data_folder}/bash-completion/completions/muster completion bash)
muster_install_output(${muster_data_folder}/zsh/site-functions/_muster completion zsh)
muster_install_output(${muster_data_folder}/fish/vendor_completions.d/muster.fish completion fish)
file(REMOVE_RECURSE ${muster_scratch})
