#pragma once

// The man page and the shells' completions. Both are read off the subcommands' definitions.

#include "cli/arguments/syntax.hpp"

namespace muster::cli {

/// In roff.
std::string man_page(const CLI::App& app);

/// A script that has `shell` ask `muster __complete WORD...` at each Tab. Throws `UsageError`.
std::string completion_script(Text shell);

/// What could stand for the last of `words`: a line for each, with a tab before its description.
/// The one line ":files" leaves it to the shell.
std::string completions(const CLI::App& app, std::vector<std::string> words);

/// All that are defined, and not only those that were given.
inline std::vector<const CLI::App*> subcommands_of(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App*) { return true; });
}

}  // namespace muster::cli
