#pragma once

// How a durable actor's messages and replies become bytes.

#include <concepts>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "muster/error.hpp"
#include "muster/json.hpp"

namespace muster {

namespace detail {

template <class... Messages>
struct MessageList {
  template <class M>
  static constexpr bool has = (std::same_as<M, Messages> || ...);
};

/// Without its namespaces, or the classes around it.
std::string unqualified_name(const std::type_info& type);
/// Throws `Error` if two of an actor's messages have one name, or a name breaks a rule.
void check_message_names(const std::type_info& actor, const std::vector<std::string>& names);

}  // namespace detail

/// One of the messages that the actor class `A` lists.
template <class M, class A>
concept MessageOf = A::message_types::template has<M>;

/// What `A::on` returns for an `M`.
template <class A, class M>
using ReplyOf = std::remove_cvref_t<decltype(std::declval<A&>().on(std::declval<M>()))>;

/// A message's name on the wire: its `static constexpr std::string_view message_name`, or else the
/// name of its type, without namespaces.
template <class M>
[[nodiscard]] const std::string& message_name() {
  static const std::string name = [] {
    if constexpr (requires { std::string{M::message_name}; }) {
      return std::string{M::message_name};
    } else {
      return detail::unqualified_name(typeid(M));
    }
  }();
  return name;
}

/// The body of a message's job: `{"NAME":VALUE}`. A struct without members needs no `Codec`.
template <class M>
[[nodiscard]] std::string encode_message(const M& message) {
  std::string body = "{\"" + message_name<M>() + "\":";
  if constexpr (std::is_empty_v<M>) {
    body += "{}";
  } else {
    body += encode(message);
  }
  body += '}';
  return body;
}

namespace detail {

/// Thrown in place of calling a handler, so it is never a handler's own error.
struct UndecodableMessage {
  std::string error;
};

template <class M>
M decode_message(std::string_view value) {
  try {
    if constexpr (std::is_empty_v<M>) {
      std::ignore = decode<nlohmann::json>(value);
      return M{};
    } else {
      return decode<M>(value);
    }
  } catch (const Error& error) {
    throw UndecodableMessage{error.what()};
  }
}

template <class Reply>
Reply decode_reply([[maybe_unused]] std::string_view result) {
  if constexpr (!std::is_void_v<Reply>) return decode<Reply>(result);
}

template <class A, class... Messages>
void require_distinct_names(MessageList<Messages...> /*messages*/) {
  [[maybe_unused]] static const bool checked =
      (check_message_names(typeid(A), {message_name<Messages>()...}), true);
}

}  // namespace detail
}  // namespace muster
