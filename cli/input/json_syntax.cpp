#include "cli/input/json_syntax.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "protocol/json/stand_ins.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using nlohmann::json;

/// Lets the parser read a text in place, and shows how far it has come.
class Source : public std::streambuf {
 public:
  explicit Source(std::string_view text) {
    char* const begin = const_cast<char*>(text.data());
    setg(begin, begin, begin + text.size());
  }
  [[nodiscard]] std::size_t offset() const { return gptr() - eback(); }
};

/// The library's message, without its own name, position and quotation of the input.
std::string plain_cause(std::string_view message) {
  const std::size_t dash = message.find(" - ");
  message.remove_prefix(dash != message.npos ? dash + 3 : message.find("] ") + 2);
  return runtime::printable(message.substr(0, message.find("; last read")));
}

/// Builds no document, so a deep or a large value costs no memory.
class Scanner : public json::json_sax_t {
 public:
  enum class Mode { strict_value, commented_object };

  /// The parser reads `parsed`, which is `text` or that with stand-ins.
  Scanner(std::string_view text, std::string_view parsed, Mode mode)
      : text_(text), parsed_(parsed), source_(parsed), mode_(mode) {}

  std::optional<JsonFault> scan() {
    // The parser would take it for the end, and accept whatever follows.
    if (const std::size_t zero = text_.find('\0'); zero != text_.npos) {
      return fault_at(zero, "unexpected NUL byte");
    }
    std::istream stream{&source_};
    json::sax_parse(stream, this, json::input_format_t::json, true,
                    mode_ == Mode::commented_object);
    return fault_;
  }

  std::vector<JsonMember> take_members() { return std::move(members_); }

  bool null() override { return value(JsonType::null); }
  bool boolean(bool truth) override { return value(JsonType::boolean, truth ? "true" : "false"); }
  bool number_integer(number_integer_t number) override {
    return value(JsonType::number, std::to_string(number));
  }
  bool number_unsigned(number_unsigned_t number) override {
    return value(JsonType::number, std::to_string(number));
  }
  bool number_float(number_float_t, const string_t& text) override {
    return value(JsonType::number, text);
  }
  bool string(string_t& text) override { return value(JsonType::string, text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return enter(JsonType::object); }
  bool end_object() override { return leave(); }
  bool start_array(std::size_t) override { return enter(JsonType::array); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (!at_member()) return true;
    members_.push_back({.key = name, .line = line_at(source_.offset())});
    value_start_ = source_.offset();
    return true;
  }

  bool parse_error(std::size_t read, const std::string&, const json::exception& error) override {
    fault_ = fault_at(read - 1, plain_cause(error.what()) + excerpt(read - 1));
    return false;
  }

 private:
  [[nodiscard]] bool at_member() const { return mode_ == Mode::commented_object && depth_ == 1; }

  bool value(JsonType type, std::string_view text = {}) {
    if (mode_ == Mode::commented_object && depth_ == 0 && type != JsonType::object) {
      fault_ = fault_at(source_.offset() - 1, "expected an object in braces");
    } else if (at_member()) {
      members_.back().type = type;
      members_.back().value = text;
      const std::size_t size = source_.offset() - value_start_;
      members_.back().is_exact =
          text_.substr(value_start_, size) == parsed_.substr(value_start_, size);
    }
    return !fault_;
  }

  bool enter(JsonType type) {
    const bool go_on = value(type);
    if (at_member()) value_start_ = source_.offset() - 1;
    ++depth_;
    return go_on;
  }

  bool leave() {
    --depth_;
    if (at_member())
      members_.back().value = text_.substr(value_start_, source_.offset() - value_start_);
    return true;
  }

  /// The words on either side of a fault, so that it can be recognised.
  [[nodiscard]] std::string excerpt(std::size_t offset) const {
    constexpr std::size_t reach = 16;
    if (offset >= text_.size()) return {};
    // It could show a part of a secret.
    if (mode_ == Mode::commented_object && text_.find("token") != text_.npos) return {};
    const std::size_t line_start = text_.substr(0, offset).find_last_of("\r\n") + 1;
    const std::size_t reach_start = runtime::clip(text_, offset - std::min(offset, reach)).size();
    const std::string_view rest = text_.substr(std::max(line_start, reach_start));
    return ", near `" + runtime::printable(rest.substr(0, rest.find_first_of("\r\n")), 2 * reach) +
           '`';
  }

  [[nodiscard]] std::size_t line_at(std::size_t offset) const {
    return 1 + std::ranges::count(text_.substr(0, offset), '\n');
  }

  [[nodiscard]] JsonFault fault_at(std::size_t offset, std::string cause) const {
    const std::size_t line_start = text_.substr(0, offset).rfind('\n') + 1;
    return {line_at(offset), offset - line_start + 1, std::move(cause)};
  }

  std::string_view text_;
  std::string_view parsed_;
  Source source_;
  Mode mode_;
  std::size_t depth_ = 0;
  std::size_t value_start_ = 0;
  std::vector<JsonMember> members_;
  std::optional<JsonFault> fault_;
};

}  // namespace

std::optional<JsonFault> find_json_fault(std::string_view text) {
  constexpr auto mode = Scanner::Mode::strict_value;
  if (!Scanner{text, text, mode}.scan()) return std::nullopt;
  return Scanner{text, protocol::with_stand_ins(text), mode}.scan();
}

std::variant<std::vector<JsonMember>, JsonFault> read_json_object(std::string_view text) {
  constexpr auto mode = Scanner::Mode::commented_object;
  if (Scanner plain{text, text, mode}; !plain.scan()) return plain.take_members();
  const std::string parsed = protocol::with_stand_ins(text);
  Scanner scanner{text, parsed, mode};
  if (auto fault = scanner.scan()) return *fault;
  return scanner.take_members();
}

}  // namespace muster::cli
