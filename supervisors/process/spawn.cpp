#include "supervisors/process/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>

#include <algorithm>
#include <fstream>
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
  const bool isolated = request.isolation != Isolation::none;
  int next = 0;
  for (const int source : request.descriptors) {
    if (source < 0 && next > STDERR_FILENO) break;
    int error = 0;
    if (source >= 0) {
      error = ::posix_spawn_file_actions_adddup2(&actions, source, next);
    } else if (isolated) {
      error = ::posix_spawn_file_actions_addopen(&actions, next, "/dev/null", O_RDWR, 0);
    }
    if (error != 0) return error;
    ++next;
  }
  return isolated ? ::posix_spawn_file_actions_addclosefrom_np(&actions, next) : 0;
}

void arrange_signals_and_group(posix_spawnattr_t& attributes, const SpawnRequest& request) {
  ::posix_spawnattr_setsigmask(&attributes, &request.blocked);
  sigset_t reset{};
  request.isolation == Isolation::none ? ::sigaddset(&reset, SIGPIPE) : ::sigfillset(&reset);
  ::posix_spawnattr_setsigdefault(&attributes, &reset);
  short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
  if (request.isolation == Isolation::group) flags |= POSIX_SPAWN_SETPGROUP;
  if (request.isolation == Isolation::session) flags |= POSIX_SPAWN_SETSID;
  ::posix_spawnattr_setflags(&attributes, flags);
}

}  // namespace

std::vector<std::string> own_argv() {
  std::vector<std::string> words;
  std::ifstream file{"/proc/self/cmdline"};
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  if (words.empty()) words.emplace_back();
  return words;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

Spawned spawn(SpawnRequest request) {
  const std::vector<char*> argv = pointers_to(request.argv);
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
