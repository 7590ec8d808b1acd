#include "supervisors/process/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>

#include <csignal>
#include <string_view>

namespace muster::supervisors {
namespace {

std::string_view name_of(std::string_view variable) {
  return variable.substr(0, variable.find('='));
}

/// This process's environment with `variables` on top. Of two with one name, the later counts.
std::vector<char*> environment_with(std::vector<std::string>& variables) {
  std::vector<char*> environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    environment.push_back(*entry);
  }
  for (std::string& variable : variables) {
    const std::string_view name = name_of(variable);
    std::erase_if(environment, [name](const char* entry) { return name_of(entry) == name; });
    environment.push_back(variable.data());
  }
  environment.push_back(nullptr);
  return environment;
}

int arrange_descriptors(posix_spawn_file_actions_t& actions, const SpawnRequest& request) {
  int next = 0;
  for (const int source : request.descriptors) {
    if (source < 0 && next > STDERR_FILENO) break;
    const int error =
        source < 0 ? ::posix_spawn_file_actions_addopen(&actions, next, "/dev/null", O_RDWR, 0)
                   : ::posix_spawn_file_actions_adddup2(&actions, source, next);
    if (error != 0) return error;
    ++next;
  }
  return ::posix_spawn_file_actions_addclosefrom_np(&actions, next);
}

void arrange_signals_and_group(posix_spawnattr_t& attributes, const SpawnRequest& request) {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  const int leader = request.new_session ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
  ::posix_spawnattr_setflags(
      &attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | leader));
}

}  // namespace

Spawned spawn(SpawnRequest request) {
  std::vector<char*> argv;
  argv.reserve(request.argv.size() + 1);
  for (std::string& argument : request.argv) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const std::vector<char*> environment = environment_with(request.variables);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  arrange_signals_and_group(attributes, request);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = arrange_descriptors(actions, request);

  pid_t pid = 0;
  if (error == 0) {
    error = ::posix_spawnp(&pid, request.program.c_str(), &actions, &attributes, argv.data(),
                           environment.data());
  }
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  return {error == 0 ? pid : 0, {error, std::generic_category()}};
}

}  // namespace muster::supervisors
