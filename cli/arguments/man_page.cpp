#include "cli/arguments/manual.hpp"

namespace muster::cli {
namespace {

/// No line of it can be taken for a request, and what is copied from the page can be typed.
std::string roff(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    if (letter == '.' && (out.empty() || out.back() == '\n')) out += "\\&";
    switch (letter) {
      case '\\': out += "\\e"; break;
      case '-': out += "\\-"; break;
      case '\'': out += "\\(aq"; break;
      case '`': out += "\\(ga"; break;
      default: out += letter;
    }
  }
  return out;
}

/// Indented lines are examples, which are not filled.
std::string roff_paragraphs(Text text) {
  std::string out = ".PP\n";
  for (Text line : CLI::detail::split(text, '\n')) {
    if (line.starts_with(' ')) {
      out += ".RS 2\n.EX\n" + roff(CLI::detail::trim_copy(line)) + "\n.EE\n.RE\n";
    } else {
      out += (line.empty() ? ".PP" : roff(line)) + '\n';
    }
  }
  return out;
}

std::string roff_option(const CLI::Option& option) {
  const bool takes_value = option.nonpositional() && option.get_expected_max() > 0;
  return ".TP\n\\fB" + roff(option.get_name()) + "\\fR" +
         (takes_value ? " \\fI" + roff(option.get_type_name()) + "\\fR" : "") + '\n' +
         roff(option.get_description()) + '\n';
}

/// Those that `Syntax::client` gives, which the page explains once.
bool is_connection_option(const CLI::Option& option) {
  return option.get_group() == Syntax::connection_group;
}

void add_man_section(std::string& page, const CLI::App& command, Text path) {
  const auto below = subcommands_of(command);
  for (const CLI::App* each : below) add_man_section(page, *each, path + ' ' + each->get_name());
  if (!below.empty()) return;

  const std::string help = command.help(path.substr(0, path.rfind(' ')));
  constexpr std::string_view label = "Usage: ";
  const std::size_t usage = help.find(label) + label.size();
  page += ".SS \"" + roff(help.substr(usage, help.find('\n', usage) - usage)) + "\"\n" +
          roff(command.get_description()) + ".\n";
  for (const CLI::Option* option : command.get_options()) {
    if (option != command.get_help_ptr() && !is_connection_option(*option))
      page += roff_option(*option);
  }
  if (!command.get_footer().empty()) page += roff_paragraphs(command.get_footer());
}

}  // namespace

std::string man_page(const CLI::App& app) {
  std::string page = ".TH MUSTER 1 \"\" \"muster " MUSTER_VERSION
                     "\" \"User Commands\"\n.nh\n.ad l\n"
                     ".SH NAME\nmuster \\- a supervised, durable job runtime\n"
                     ".SH SYNOPSIS\n.B muster\n.I SUBCOMMAND\n.RI [ OPTIONS ]\n"
                     ".SH DESCRIPTION\n" +
                     roff(app.get_description()) + '\n' + roff_paragraphs(app.get_footer()) +
                     ".SH OPTIONS\n";
  for (const CLI::Option* option : app.get_options()) page += roff_option(*option);
  page += ".PP\nThe subcommands that talk to a node take these after their name:\n";
  for (const CLI::Option* option : app.get_subcommand("add")->get_options()) {
    if (is_connection_option(*option)) page += roff_option(*option);
  }
  page += ".SH SUBCOMMANDS\n";
  add_man_section(page, app, app.get_name());
  return page;
}

}  // namespace muster::cli
