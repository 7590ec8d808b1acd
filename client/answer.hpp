#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster::cli {

/// A server's reply. The accessors throw `Failure` if it does not have the shape that they expect,
/// as when the port is not Muster's.
struct Answer {
  enum class Kind { null, text, number, list, error };

  Kind kind = Kind::null;
  std::string bytes;  ///< Of a text or an error.
  std::int64_t integer = 0;
  std::vector<Answer> items;

  [[nodiscard]] bool is_null() const { return kind == Kind::null; }
  [[nodiscard]] bool is_error() const { return kind == Kind::error; }
  /// An error's first word, such as "STALE"; empty for any other reply.
  [[nodiscard]] std::string_view code() const;

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::int64_t number() const;
  [[nodiscard]] const std::vector<Answer>& list() const;
  [[nodiscard]] const Answer& at(std::size_t index) const;
  /// In a list of names and values that starts at `first`, the value of `name`.
  [[nodiscard]] const Answer& field(std::string_view name, std::size_t first = 0) const;
};

/// HEARTBEAT has its errors in a list, so of a list this is the first item.
const Answer& first_part(const Answer& answer);
/// Whether the reply says that its server could not do what another might.
bool is_outage(const Answer& answer);

}  // namespace muster::cli
