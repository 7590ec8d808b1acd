#pragma once

#include <gmock/gmock.h>

#include <muster/error.hpp>
#include <string>

namespace muster::tests {

/// Matches a function that throws an `Error` with that code, and `text` in its message.
inline auto throws(ErrorCode code, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace muster::tests
