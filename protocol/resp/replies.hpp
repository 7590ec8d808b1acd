#pragma once

// Replies as RESP, in both directions.

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/resp/writer.hpp"
#include "protocol/spec.hpp"

namespace muster::protocol {

void write_resp(RespWriter out, const AnySpec& spec, const AnyReply& reply);

/// A reply as it has come from a server.
struct RespValue {
  enum class Kind : std::uint8_t { null, text, number, list, error };

  Kind kind = Kind::null;
  std::string bytes;  ///< Of a text or an error.
  std::int64_t integer = 0;
  std::vector<RespValue> items;
};

/// From an error's line, such as "STALE not the current lease".
runtime::Error error_of(const RespValue& error);

/// Fills in the reply. Throws `MalformedReply`.
void read_resp(const RespValue& value, const AnySpec& spec, const AnyReply& reply);

/// The reply to that request, or the server's refusal. Throws `MalformedReply`.
template <class Request, class Reply>
runtime::Result<Reply> read_reply(const Spec<Request, Reply>& spec, const Request& request,
                                  const RespValue& value) {
  using Typed = Spec<Request, Reply>;
  if (value.kind == RespValue::Kind::error) return error_of(value);
  if (value.kind == RespValue::Kind::null && spec.may_be_absent) return Reply{};
  typename Typed::Value reply{};
  read_resp(value, spec, typename Typed::Answer{spec, reply, request});
  return Reply{std::move(reply)};
}

}  // namespace muster::protocol
