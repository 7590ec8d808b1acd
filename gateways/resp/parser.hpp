#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gateways/server/limits.hpp"
#include "protocol/packed_words.hpp"

namespace muster::resp {

namespace limits = gateway::limits;

/// Cuts a client's bytes into requests: RESP arrays of bulk strings, or inline commands. What it
/// finds does not depend on how the bytes were split, and it allocates only for bytes that came.
class Parser {
 public:
  enum class Outcome : std::uint8_t {
    incomplete,  ///< Call again with what was left, followed by more.
    request,
    too_big,  ///< Stands for one request, the rest of which later calls skip.
    broken,   ///< The framing is lost; nothing more can be read.
    http,     ///< As `broken`: a browser has been pointed at this port.
  };

  /// Removes from `input` what it has read, and stops after one request.
  Outcome parse(std::string_view& input);
  /// After `incomplete`, within a request: forgets it, and has later calls skip the rest.
  void abandon_request() {
    skipping_ = true;
    request_.clear();
  }

  /// After `request`: frees it, without waiting for the next call.
  void forget_request() { request_.clear(); }

  /// After `request`, until the next call.
  [[nodiscard]] const protocol::PackedWords& request() const { return request_; }
  /// After `too_big` and `broken`: what was wrong, for people.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  enum class Expect : std::uint8_t { request, length, payload, terminator };
  /// Nothing means that parsing goes on.
  using Step = std::optional<Outcome>;

  Step step(std::string_view& input);
  Step read_inline(std::string_view& input);
  Step read_count(std::string_view& input);
  Step read_length(std::string_view& input);
  Step read_payload(std::string_view& input);
  Step read_terminator(std::string_view& input);
  Step read_header(std::string_view& input, const char* what, std::int64_t& number);
  Outcome skip(const char* what, std::size_t bytes, std::size_t limit);
  Outcome fail(std::string problem);

  protocol::PackedWords request_;
  std::string problem_;
  Expect expect_ = Expect::request;
  std::size_t words_left_ = 0;
  std::size_t bytes_left_ = 0;
  bool skipping_ = false;
};

/// Removes from `input` up to `most` whole requests that have this very name, and returns how many.
/// It copies nothing, and leaves to a `Parser` whatever is large or not in the usual spelling.
std::size_t skip_requests(std::string_view& input, std::string_view name, std::size_t most);

}  // namespace muster::resp
