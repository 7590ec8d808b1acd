#include "gateways/http/form.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "gateways/resp/table.hpp"

namespace muster::http {
namespace {

using Terms = std::vector<std::string_view>;

/// Options that only shape a RESP reply, or that Disque's clients send in vain.
const Terms resp_only{"ASYNC", "BUSYLOOP", "IMPORTRATE",  "ORDERED",
                      "REPLY", "STATE",    "WITHCOUNTERS"};

bool has_term(const Terms& terms, std::string_view term) {
  return std::ranges::find(terms, term) != terms.end();
}

Field::Kind kind_of(std::string_view placeholder) {
  using enum Field::Kind;
  if (placeholder == "n") return number;
  if (placeholder == "d") return duration;
  if (placeholder == "ms") return timeout;
  if (placeholder == "id") return id;
  if (placeholder == "a=n,...") return resources;
  if (placeholder == "settings") return settings;
  return placeholder == "r" || placeholder == "body" || placeholder == "payload" ? payload : text;
}

/// The usage of a command, or of its subcommand if `second_word` names one.
Terms usage_of(std::string_view name, std::string_view second_word = {}) {
  const resp::CommandSpec* command = resp::find_command(name);
  if (command == nullptr) throw std::logic_error{"a route has no command " + std::string{name}};
  std::vector<Terms> choices(1);
  for (const std::string_view term : split_terms(command->usage)) {
    if (term == "|") {
      choices.emplace_back();
    } else {
      choices.back().push_back(term);
    }
  }
  for (const Terms& choice : choices) {
    if (!choice.empty() && choice.front() == second_word) return choice;
  }
  return choices.front();
}

void add_options(Form& form, const Terms& usage, const Terms& except);

/// Reads such as `[DELAY d]`, `[STATUS s]...` or `[THEN queue body [option...]]...`.
Field read_option(std::string_view term) {
  const Terms terms = split_terms(inside_brackets(term));
  Field field{.keyword = std::string{terms.front()}, .repeated = term.ends_with("...")};
  for (const char letter : field.keyword) field.name += static_cast<char>(std::tolower(letter));
  if (terms.size() <= 2) {
    field.kind = terms.size() == 1 ? Field::Kind::flag : kind_of(terms[1]);
    return field;
  }
  field.kind = field.repeated ? Field::Kind::object : Field::Kind::tuple;
  for (std::size_t i = 1; i < terms.size() && !terms[i].starts_with('['); ++i) {
    field.parts.push_back(
        {.kind = kind_of(terms[i]), .name = std::string{terms[i]}, .required = true});
  }
  add_options(field.parts, terms, {});
  return field;
}

void add_options(Form& form, const Terms& usage, const Terms& except) {
  for (const std::string_view term : usage) {
    if (term == "[option...]") {
      add_options(form, usage_of("ADDJOB"), {"MAXLEN", "ONCE", "REPLICATE"});
    } else if (term == "[filter...]") {
      add_options(form, usage_of("JSCAN"), {"COUNT", "QUEUE"});
    } else if (term.starts_with('[') && std::isupper(term[1]) != 0) {
      Field option = read_option(term);
      if (has_term(except, option.keyword) || has_term(resp_only, option.keyword)) continue;
      form.push_back(std::move(option));
    }
  }
}

/// Removes `mark` and what follows it, which it returns.
std::string take_suffix(std::string_view& term, char mark) {
  const std::size_t start = term.find(mark);
  if (start == std::string_view::npos) return {};
  std::string suffix{term.substr(start + 1)};
  term = term.substr(0, start);
  return suffix;
}

Field read_term(std::string_view term) {
  Field field;
  const bool is_word = !term.starts_with('{');
  if (!is_word) term = term.substr(1, term.size() - 2);
  field.unless = take_suffix(term, '!');
  if (is_word) {
    field.keyword = term;
    return field;
  }
  field.fallback = take_suffix(term, '=');
  field.repeated = term.ends_with('*');
  field.required = !term.ends_with('?') && field.fallback.empty();
  term = term.substr(0, term.find_first_of("?*"));
  const std::string kind = take_suffix(term, ':');
  field.name = term;
  field.kind = kind_of(kind.empty() ? field.name : kind);
  return field;
}

}  // namespace

Form read_form(std::string_view text) {
  const Terms terms = split_terms(text);
  const Terms usage = usage_of(terms.front(), terms.size() > 1 ? terms[1] : "");
  Terms fixed;
  for (const std::string_view term : terms) fixed.push_back(term.substr(0, term.find('!')));
  Form form;
  for (const std::string_view term : terms) {
    if (term == "...") {
      add_options(form, usage, fixed);
    } else {
      form.push_back(term.starts_with('[') ? read_option(term) : read_term(term));
    }
  }
  return form;
}

std::vector<std::string_view> split_terms(std::string_view text) {
  Terms terms;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const char byte = i < text.size() ? text[i] : ' ';
    depth += byte == '[' ? 1 : byte == ']' ? -1 : 0;
    if (byte != ' ' || depth > 0) continue;
    if (i > start) terms.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  return terms;
}

std::string_view inside_brackets(std::string_view term) {
  return term.substr(0, term.rfind(']')).substr(term.find('[') + 1);
}

}  // namespace muster::http
