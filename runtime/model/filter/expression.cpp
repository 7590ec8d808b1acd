// Reads a filter such as `body.total >= 100 and key in ('eu', 'uk')`. docs/topics.md has the
// grammar.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/model/filter/conditions.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime::filters {
namespace {

/// Beyond ASCII. The two left out start the spaces and quotes that come with pasted text, which
/// would otherwise become part of a name that no record has.
bool may_be_in_a_letter(unsigned char byte) { return byte >= 0x80 && byte != 0xc2 && byte != 0xe2; }

class ExpressionReader {
 public:
  explicit ExpressionReader(std::string_view text) : rest_(text) {}

  Condition read() && {
    if (at_end()) return {Kind::all};
    if (rest_.starts_with('{')) return read_policy("body", rest_);
    for (const std::string_view scope : {"body", "attributes"}) {
      ExpressionReader ahead = *this;
      if (ahead.take_word(scope) && !ahead.at_end() && ahead.rest_.starts_with('{'))
        return read_policy(scope, ahead.rest_);
    }
    Condition whole = alternatives(0);
    if (!at_end()) expected("and, or, or the end");
    return whole;
  }

 private:
  Condition alternatives(std::size_t depth) {
    Condition any{Kind::any};
    do {
      Condition& all = any.parts.emplace_back(Condition{Kind::all});
      do all.parts.push_back(term(depth));
      while (take_word("and"));
    } while (take_word("or"));
    return any;
  }

  Condition term(std::size_t depth) {
    if (take_word("not")) return around(Kind::none, term(deeper(depth)));
    if (take("(")) return closed(alternatives(deeper(depth)));
    std::string path = read_path();
    // Around the field, so that it is about every item of a list.
    const bool differs = take("!=");
    const bool negated = differs || take_word("not");
    Condition field = around(Kind::field, differs ? value() : test(), std::move(path));
    return negated ? around(Kind::none, std::move(field)) : std::move(field);
  }

  std::string read_path() {
    for (const std::string_view root : {"key", "body", "attributes"}) {
      if (!take_word(root)) continue;
      std::string path{root};
      while (root != "key" && take(".")) {
        if (!is_quoted() && word().empty()) expected("a field's name");
        path.append(".").append(is_quoted() ? quoted() : consume(word().size()));
      }
      return path;
    }
    expected("key, body or attributes");
  }

  Condition test() {
    if (take_word("exists")) return {.kind = Kind::any, .parts = {{Kind::scalar}, {Kind::object}}};
    if (take_word("like")) return pattern_condition(quoted());
    if (take_word("in")) {
      if (!take("(")) expected("(");
      Condition any{Kind::any};
      do any.parts.push_back(value());
      while (take(","));
      return closed(std::move(any));
    }
    if (take("==") || take("=")) return value();
    for (const std::string_view sign : {"<=", ">=", "<", ">"}) {
      if (const auto kind = comparison_of(sign); kind && take(sign))
        return {.kind = *kind, .number = number("a number")};
    }
    expected("=, !=, <, <=, >, >=, in, like or exists");
  }

  Condition value() {
    if (is_quoted()) return {Kind::equal, quoted()};
    for (const char* literal : {"true", "false", "null"}) {
      if (take_word(literal)) return {Kind::literal, literal};
    }
    return {.kind = Kind::exactly,
            .number = number("a string in quotes, a number, true, false or null")};
  }

  long double number(const char* what) {
    const std::string_view digits = word("+.");
    const auto number = decimal_of(digits);
    if (!number) expected(what);
    consume(digits.size());
    return *number;
  }

  /// As in JSON; or between single quotes, with no escapes.
  std::string quoted() {
    if (!is_quoted()) expected("a string in quotes");
    const char quote = rest_.front();
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != quote)
      end += quote == '"' && rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) expected("a string with its closing quote");
    if (quote == '\'') return consume(end + 1).substr(1, end - 1);
    const auto text = nlohmann::json::parse(rest_.substr(0, end + 1), nullptr, false);
    if (!text.is_string()) expected("a string as JSON has it");
    consume(end + 1);
    return text.get<std::string>();
  }

  Condition closed(Condition inner) {
    if (!take(")")) expected(")");
    return inner;
  }

  /// Passes over blanks, as all that look ahead do.
  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }

  bool is_quoted() { return !at_end() && (rest_.front() == '"' || rest_.front() == '\''); }

  std::string_view word(std::string_view also = {}) {
    at_end();
    const auto* end = std::ranges::find_if_not(rest_, [also](char byte) {
      return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
             byte == '_' || byte == '-' || may_be_in_a_letter(byte) ||
             also.find(byte) != std::string_view::npos;
    });
    return {rest_.begin(), end};
  }

  bool take(std::string_view sign) {
    return !at_end() && rest_.starts_with(sign) && !consume(sign.size()).empty();
  }

  bool take_word(std::string_view wanted) {
    return equal_ignoring_case(word(), wanted) && !consume(wanted.size()).empty();
  }

  std::string consume(std::size_t bytes) {
    return std::string{std::exchange(rest_, rest_.substr(bytes)).substr(0, bytes)};
  }

  [[noreturn]] void expected(const std::string& what) {
    throw Mistake{"expected " + what +
                  (at_end() ? " at its end" : " at '" + printable(rest_, 30) + "'")};
  }

  std::string_view rest_;
};

}  // namespace

Condition read_expression(std::string_view text) { return ExpressionReader{text}.read(); }

}  // namespace muster::runtime::filters
