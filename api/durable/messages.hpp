#pragma once

// A message as a job: its body is `{"NAME":VALUE}`.

#include <optional>
#include <string>
#include <string_view>

#include "muster/job.hpp"
#include "runtime/model/job.hpp"

namespace muster::detail::durable {

struct Envelope {
  std::string_view name;
  std::string_view value;
};

/// It leaves the value unread, for the message's own codec.
[[nodiscard]] std::optional<Envelope> open_envelope(std::string_view body);

/// Throws `Error` if the key is empty, or the options have another.
[[nodiscard]] runtime::NewJob message_job(std::string_view queue, std::string_view key,
                                          std::string body, const JobOptions& options);

}  // namespace muster::detail::durable
