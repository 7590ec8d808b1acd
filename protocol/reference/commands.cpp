// The tables of commands, of roles and of a job's options.

#include <algorithm>
#include <cctype>

#include "protocol/reference/passages.hpp"

namespace muster::protocol::reference {
namespace {

/// A usage has a bar between the command's forms, and also within brackets.
std::string forms_of(const CommandInfo& command) {
  std::string forms;
  std::string_view rest = command.usage;
  for (std::size_t bar = 0; bar != rest.npos;) {
    bar = rest.find(" | ", bar + 1);
    const std::string_view form = rest.substr(0, bar);
    if (std::ranges::count(form, '[') != std::ranges::count(form, ']')) continue;
    add_to_list(forms, code(std::string{command.name}.append(form.empty() ? "" : " ").append(form)),
                "<br>");
    if (bar != rest.npos) rest.remove_prefix(std::exchange(bar, 0) + 3);
  }
  return forms;
}

bool is_for_every_role(const Roles& roles) {
  return roles.reader && roles.producer && roles.worker;
}

template <bool Roles::*role>
bool is_particular_to(const Roles& roles) {
  return roles.*role && !is_for_every_role(roles);
}

/// Of a command with several forms, those that a role lacks are the ones that change something.
std::string role_row(std::string_view role, bool (*has)(const Roles&)) {
  const auto allowed = [has](const AnySpec* spec) {
    return has(spec->roles) && !spec->roles.anonymous;
  };
  const auto wholly_allowed = [&](const AnySpec* spec) {
    return allowed(spec) && !spec->roles.only_to_ask;
  };
  std::string whole;
  std::string partly;
  for (const CommandInfo& command : commands()) {
    if (std::ranges::none_of(command.specs, allowed)) continue;
    std::string& list = std::ranges::all_of(command.specs, wholly_allowed) ? whole : partly;
    add_to_list(list, code(command.name), " ");
  }
  return row({role, whole + (partly.empty() ? "" : "; only to read: ") + partly});
}

std::string flag_value(const Parameter& option) {
  if (option.codec->kind == Kind::two_durations) return " D[:D]";
  if (option.codec->kind == Kind::resources) return " NAME=N,…";
  std::string value{option.usage.substr(option.keyword.size())};
  for (char& letter : value) letter = static_cast<char>(std::toupper(letter));
  return value;
}

}  // namespace

std::string command_table(Commands chosen) {
  std::string table = heading({"Command", "What it does"});
  for (const CommandInfo* command : chosen) table += row({forms_of(*command), command->summary});
  return table;
}

std::string role_table() {
  return heading({"Role", "Commands"}) + role_row("every role", is_for_every_role) +
         role_row("reader", is_particular_to<&Roles::reader>) +
         role_row("producer", is_particular_to<&Roles::producer>) +
         role_row("worker", is_particular_to<&Roles::worker>);
}

std::string option_table() {
  std::string table = heading({"Job option", "Meaning (default)"});
  for (const Parameter& option : declared_options())
    table += row({code(option.usage), plain_help(option)});
  return table;
}

std::string flag_table() {
  std::string table = heading({"flag", "meaning (default)"});
  for (const Parameter& option : declared_options())
    table += row({code("--" + std::string{option.label} + flag_value(option)), option.help});
  return table;
}

}  // namespace muster::protocol::reference
