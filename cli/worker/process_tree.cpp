#include "cli/worker/process_tree.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace muster::cli {
namespace {

struct ThreadStatus {
  bool is_asleep = false;
  pid_t parent = 0;
};

ThreadStatus read_thread_status(const std::filesystem::path& thread) {
  std::string line;
  std::getline(std::ifstream{thread / "stat"}, line);
  // "PID (NAME) STATE PARENT ...", where NAME may hold any character.
  const std::size_t name_end = line.rfind(") ");
  if (name_end == line.npos) return {};
  const char* const state = line.c_str() + name_end + 2;
  return {*state == 'S', static_cast<pid_t>(std::strtol(state + 1, nullptr, 10))};
}

std::filesystem::path folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

bool reads_pipeline(const std::filesystem::path& process, std::uint64_t body_inode) {
  struct stat input {};
  return stat((process / "fd/0").c_str(), &input) == 0 && S_ISFIFO(input.st_mode) &&
         input.st_ino != body_inode;
}

/// The tree's processes, unless one of them is at work.
std::optional<std::vector<pid_t>> list_if_idle(const ProcessTree& tree,
                                               const std::vector<pid_t>& blocked) try {
  std::vector<pid_t> all{read_thread_status(folder_of(tree.command)).parent};
  for (std::size_t next = 0; next < all.size(); ++next) {
    const std::filesystem::path process = folder_of(all[next]);
    const std::size_t known = all.size();
    for (const auto& thread : std::filesystem::directory_iterator{process / "task"}) {
      if (!read_thread_status(thread).is_asleep) return std::nullopt;
      std::ifstream children{thread.path() / "children"};
      for (pid_t child = 0; children >> child;) all.push_back(child);
    }
    if (all.size() == known && std::ranges::count(blocked, all[next]) == 0 &&
        !reads_pipeline(process, tree.body_inode)) {
      return std::nullopt;
    }
  }
  return all;
} catch (const std::filesystem::filesystem_error&) {
  return std::nullopt;  // One has just ended.
}

}  // namespace

bool ProcessTree::waits_for(const std::vector<pid_t>& blocked) const {
  // Twice, since a process that is read late may have woken one that was read early.
  const auto first = list_if_idle(*this, blocked);
  return first && first == list_if_idle(*this, blocked);
}

}  // namespace muster::cli
