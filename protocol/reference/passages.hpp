#pragma once

// The passages of the docs and the clients that are generated from the table of operations.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/operations/new_job.hpp"
#include "protocol/table.hpp"

namespace muster::protocol::reference {

using Commands = std::span<const CommandInfo* const>;

std::string command_table(Commands chosen);
std::string role_table();
std::string option_table();
std::string flag_table();

std::string route_table(Commands chosen);
std::string option_fields();

std::string python_options();
std::string typescript_options();

/// Only their declarations are of use: they are bound to no job.
inline std::vector<Parameter> declared_options() {
  static runtime::JobOptions blank;
  Parameters in{Dialect::resp};
  job_options(in, blank);
  return in.list;
}

inline std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != text.npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

/// An option's help is written for the command line, and names other options as flags.
inline std::string plain_help(const Parameter& option) {
  return replace_all(option.help, "--", "");
}

inline void add_to_list(std::string& list, std::string_view item, std::string_view between = ", ") {
  list.append(list.empty() ? "" : between).append(item);
}

/// As Markdown, in a table's cell.
inline std::string code(std::string_view text) { return '`' + replace_all(text, "|", "\\|") + '`'; }

inline std::string row(std::initializer_list<std::string_view> cells) {
  std::string line = "|";
  for (const std::string_view cell : cells)
    line.append(" ").append(cell).append(cell.empty() ? "|" : " |");
  return line + '\n';
}

inline std::string heading(std::initializer_list<std::string_view> titles) {
  std::string rule = "|";
  for (std::size_t i = 0; i < titles.size(); ++i) rule += " --- |";
  return row(titles) + rule + '\n';
}

}  // namespace muster::protocol::reference
