#pragma once

#include <optional>
#include <string_view>

#include "gateways/web/message.hpp"
#include "runtime/model/operation.hpp"
#include "runtime/model/reply.hpp"

namespace muster::http {

/// A partition's records as server-sent events: each read's reply is a part of one response.
class EventStream {
 public:
  /// `last_event` is the header Last-Event-ID. Throws `Problem`.
  EventStream(runtime::ReadRecords read, std::string_view last_event);

  [[nodiscard]] const runtime::ReadRecords& position() const { return read_; }
  /// What to ask for next.
  [[nodiscard]] runtime::Operation next_operation() const;
  /// What to send for the reply to that, if anything.
  std::optional<web::Response> take(runtime::Reply& reply);
  /// The last part, or the whole response if none has been sent.
  [[nodiscard]] web::Response refusal(const web::Problem& problem) const;

 private:
  runtime::ReadRecords read_;
  bool open_ = false;
};

}  // namespace muster::http
