// muster-generate [--check] ROOT rewrites the generated passages of the files below, or only says
// which are stale. A passage stands between two comments:
//
//   <!-- BEGIN scripts/generate commands QSCAN queues -->
//   <!-- END scripts/generate -->
//
// A table of `commands` or of `routes` has the commands and groups that its comment names, except
// for those that an earlier table has. So a new command shows up with its group.

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>

#include "protocol/reference/passages.hpp"

namespace muster::protocol::reference {
namespace {

constexpr std::array files{"clients/python/muster/values.py",
                           "clients/typescript/src/values.ts",
                           "docs/cli.md",
                           "docs/cron.md",
                           "docs/http.md",
                           "docs/journal.md",
                           "docs/protocol.md",
                           "docs/security.md",
                           "docs/topics.md"};
constexpr std::string_view begin_mark = "BEGIN scripts/generate ";
constexpr std::string_view end_mark = "END scripts/generate";

class Generator {
 public:
  std::string rewrite(const std::string& text) {
    std::istringstream lines{text};
    std::string result;
    for (std::string line; std::getline(lines, line); result += line + '\n') {
      const std::size_t mark = line.find(begin_mark);
      if (mark == line.npos) continue;
      result += line + '\n' + passage(std::istringstream{line.substr(mark + begin_mark.size())});
      while (line.find(end_mark) == line.npos) {
        if (!std::getline(lines, line) || line.find(begin_mark) != line.npos)
          throw std::runtime_error{"a passage has no " + std::string{end_mark}};
      }
    }
    return result;
  }

  void check_all_placed() {
    if (!unplaced_.empty()) throw std::runtime_error{"no file has " + unplaced_.begin()->first};
    for (const CommandInfo& command : commands()) {
      const auto has_route = [](const AnySpec* spec) { return !spec->route.request.empty(); };
      if (!in_commands_.contains(&command) ||
          (std::ranges::any_of(command.specs, has_route) && !in_routes_.contains(&command))) {
        throw std::runtime_error{"the docs have no place for " + std::string{command.name}};
      }
    }
  }

 private:
  using Listed = std::set<const CommandInfo*>;

  std::string passage(std::istringstream words) {
    std::string kind;
    words >> kind;
    if (kind == "commands") return command_table(choose(words, in_commands_));
    if (kind == "routes") return route_table(choose(words, in_routes_));
    const auto found = unplaced_.extract(kind);
    if (!found) throw std::runtime_error{"the passage " + kind + " is unknown, or is there twice"};
    return found.mapped()();
  }

  static std::vector<const CommandInfo*> choose(std::istringstream& names, Listed& listed) {
    std::vector<const CommandInfo*> chosen;
    for (std::string name; names >> name && name != "-->";) {
      const std::size_t before = chosen.size();
      for (const CommandInfo& command : commands()) {
        if ((command.name == name || command.group == name) && listed.insert(&command).second)
          chosen.push_back(&command);
      }
      if (chosen.size() == before) throw std::runtime_error{name + " names no further command"};
    }
    return chosen;
  }

  std::map<std::string, std::string (*)()> unplaced_{{"roles", role_table},
                                                     {"job-options", option_table},
                                                     {"job-flags", flag_table},
                                                     {"job-fields", option_fields},
                                                     {"python-options", python_options},
                                                     {"typescript-options", typescript_options}};
  Listed in_commands_;
  Listed in_routes_;
};

/// Returns the exit code.
int generate(const std::filesystem::path& root, bool only_checks) {
  Generator generator;
  int status = 0;
  for (const char* name : files) {
    std::ostringstream old;
    if (!(old << std::ifstream{root / name}.rdbuf()))
      throw std::runtime_error{"cannot read " + (root / name).string()};
    const std::string fresh = generator.rewrite(old.str());
    if (fresh == old.str()) continue;
    std::cerr << name << (only_checks ? " is stale; run scripts/generate\n" : " was stale\n");
    if (only_checks) {
      status = 1;
    } else if (!(std::ofstream{root / name} << fresh << std::flush)) {
      throw std::runtime_error{"cannot write " + (root / name).string()};
    }
  }
  generator.check_all_placed();
  return status;
}

}  // namespace
}  // namespace muster::protocol::reference

int main(int argc, char** argv) try {
  const bool only_checks = argc == 3 && std::string_view{argv[1]} == "--check";
  if (argc != 2 && !only_checks) throw std::runtime_error{"usage: muster-generate [--check] ROOT"};
  return muster::protocol::reference::generate(argv[argc - 1], only_checks);
} catch (const std::exception& error) {
  std::cerr << "muster-generate: " << error.what() << '\n';
  return 2;
}
