#pragma once

// The JSON of an export's lines, whatever they describe.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "cli/input/json_syntax.hpp"

namespace muster::cli {

/// A JSON string, or `base64_json` for bytes that are not UTF-8.
std::string exact_json(const std::string& bytes);
/// {"base64": …}.
std::string base64_json(const std::string& bytes);

std::string read_base64(std::string_view what, std::string_view text);

/// An object's members. Each is taken out as it is read, so that those which are left are unknown.
/// Every fault is thrown as a `UsageError`.
class LineMembers {
 public:
  explicit LineMembers(std::string_view json);

  std::optional<JsonMember> take(const std::string& key);
  void ignore(const std::string& key) { left_.erase(key); }

  /// A string, a number as it was written, or the bytes of {"base64": …}. Null is nothing.
  std::optional<std::string> text(const std::string& key);
  std::string required_text(const std::string& key);
  /// As `text`, but it may also be true or false.
  std::optional<std::string> flag(const std::string& key);

  /// It passes over a null, which a data frame has for the keys of other kinds of line.
  void refuse_others() const;

 private:
  std::map<std::string, JsonMember> left_;
};

}  // namespace muster::cli
