#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "runtime/model/error.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

/// The base of a class that checks requests. It keeps the error of the first rule that is broken.
class Validator {
 public:
  std::optional<Error> first_error() && { return std::move(broken_); }

 protected:
  void refuse(std::optional<Error> error) {
    if (!broken_) broken_ = std::move(error);
  }

  void require(bool holds, const char* rule) {
    if (!holds) refuse(Error{ErrorCode::invalid, rule});
  }

  void at_most(const char* what, std::size_t size, std::size_t limit, const char* unit = "bytes") {
    if (size <= limit) return;
    refuse(Error{ErrorCode::too_big, std::string{what} + " has " + std::to_string(size) + ' ' +
                                         unit + "; the limit is " + std::to_string(limit)});
  }

  void name(const char* what, const std::string& text) {
    if (text.empty()) refuse(Error{ErrorCode::invalid, std::string{what} + " is empty"});
    at_most(what, text.size(), limits::name_bytes);
  }

  void duration(const char* what, std::optional<Millis> value, Millis least = Millis{0}) {
    if (!value || (*value >= least && *value <= max_duration)) return;
    refuse(Error{ErrorCode::invalid, std::string{what} + " must be from " + format_duration(least) +
                                         " to " + format_duration(max_duration)});
  }

  void positive(const char* what, std::optional<Millis> value) { duration(what, value, Millis{1}); }

 private:
  std::optional<Error> broken_;
};

}  // namespace muster::runtime
