// The scripts only pass the words on, so they never fall behind the program.

#include "cli/arguments/manual.hpp"

namespace muster::cli {
namespace {

constexpr const char* bash_script = R"sh(# Completion of muster for bash.
_muster() {
  local found
  mapfile -t found < <("${1/#\~\//$HOME/}" __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
  if [[ ${found[0]-} == :files ]]; then
    compopt -o default
  else
    COMPREPLY=("${found[@]%%$'\t'*}")
  fi
}
complete -F _muster muster
)sh";

constexpr const char* zsh_script = R"sh(#compdef muster
_muster() {
  local -a found
  found=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $found[1] == :files ]]; then
    compset -P '--*='
    _files
  else
    found=("${(@)found/$'\t'/:}")
    _describe muster found
  fi
}
if [[ $funcstack[1] == _muster ]]; then _muster "$@"; else compdef _muster muster; fi
)sh";

constexpr const char* fish_script = R"sh(# Completion of muster for fish.
function __muster_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l found ($words[1] __complete $words[2..] "$word" 2>/dev/null)
    if test "$found[1]" = :files
        __fish_complete_path "$word"
    else
        string join \n -- $found
    end
end
complete -c muster -f -a '(__muster_complete)'
)sh";

constexpr const char* leave_to_shell = ":files\n";

class Candidates {
 public:
  explicit Candidates(std::string start) : start_(std::move(start)) {}

  void offer(Text word, Text description = {}) {
    if (word.starts_with(start_))
      lines += word + (description.empty() ? "" : '\t' + description) + '\n';
  }

  /// What an option takes is told by its placeholder, or an operand by its name.
  void offer_values(const CLI::Option& option) {
    const std::string kind =
        option.nonpositional() ? option.get_type_name() : option.get_name(true);
    if (kind.ends_with("FILE") || kind.ends_with("DIR") || kind.ends_with(".jsonl")) {
      lines = leave_to_shell;
    } else if (option.check_lname("status")) {
      for (std::size_t i = 0; i < runtime::status_count; ++i)
        offer(std::string{name(static_cast<runtime::Status>(i))});
    } else if (kind == "LEVEL" || kind == "SHELL") {
      const char* const choices =
          kind == "LEVEL" ? "trace debug info warn error off" : "bash zsh fish";
      for (Text choice : CLI::detail::split(choices, ' ')) offer(choice);
    }
  }

  std::string lines;

 private:
  std::string start_;
};

}  // namespace

std::string completion_script(Text shell) {
  if (shell == "bash") return bash_script;
  if (shell == "zsh") return zsh_script;
  if (shell == "fish") return fish_script;
  refuse_value("SHELL", "bash, zsh or fish", shell);
}

std::string completions(const CLI::App& app, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const std::string last = words.back();
  words.pop_back();

  const CLI::App* command = &app;
  const CLI::Option* awaiting = nullptr;
  std::size_t operands = 0;
  for (Text word : words) {
    if (word == "--") return leave_to_shell;
    if (word == "=") continue;  // bash cuts `--flag=value` in three.
    if (std::exchange(awaiting, nullptr) != nullptr) continue;
    const auto below = subcommands_of(*command);
    if (word.starts_with("--")) {
      const CLI::Option* option = command->get_option_no_throw(word);
      if (option != nullptr && option->get_expected_max() > 0) awaiting = option;
    } else if (const auto named = std::ranges::find(below, word, &CLI::App::get_name);
               named != below.end()) {
      command = *named;
    } else {
      ++operands;
    }
  }

  Candidates candidates{last};
  if (awaiting != nullptr) {
    candidates.offer_values(*awaiting);
    return candidates.lines;
  }
  for (const CLI::App* each : subcommands_of(*command))
    candidates.offer(each->get_name(), each->get_description());
  for (const CLI::Option* option : command->get_options()) {
    if (last.starts_with('-')) {
      for (Text name : option->get_lnames())
        candidates.offer("--" + name, option->get_description());
    } else if (!option->nonpositional() && operands-- == 0) {
      candidates.offer_values(*option);
    }
  }
  return candidates.lines;
}

}  // namespace muster::cli
