#pragma once

// Durable actors for ordinary CAF code: `DurableRef::handle` gives a `caf::actor`.
//
//   self->send(ada, Deposit{5});
//   self->request(ada, 10s, Deposit{5}).then([](int cents) {}, [](const caf::error& why) {});

#include <caf/actor.hpp>
#include <caf/error.hpp>
#include <caf/make_message.hpp>
#include <caf/type_erased_tuple.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "muster/durable_actor.hpp"

namespace muster {

/// What a handle fails with: of the category "muster", with the text as its context. CAF finds
/// this, so `error == muster::ErrorCode::job_failed` works.
[[nodiscard]] caf::error make_error(ErrorCode code, const std::string& text = {});

namespace detail {

/// A CAF message, as a durable actor gets it.
struct EncodedMessage {
  std::string body;
  caf::message (*decode_reply)(std::string_view) = nullptr;
};

template <class Reply>
caf::message to_caf_reply([[maybe_unused]] std::string_view reply) {
  if constexpr (std::is_void_v<Reply>) {
    return {};
  } else {
    return caf::make_message(decode<Reply>(reply));
  }
}

/// Nothing if it is none of those messages.
template <class A, class... Messages>
std::optional<EncodedMessage> encode_one_of(const caf::type_erased_tuple& content,
                                            MessageList<Messages...> /*messages*/) {
  std::optional<EncodedMessage> encoded;
  const auto try_as = [&]<class M>() {
    if (!content.match_elements<M>()) return;
    encoded = {encode_message(content.get_as<M>(0)), &to_caf_reply<ReplyOf<A, M>>};
  };
  (try_as.template operator()<Messages>(), ...);
  return encoded;
}

using MessageEncoder = std::optional<EncodedMessage> (*)(const caf::type_erased_tuple&);

caf::actor make_handle(caf::actor_system& system, const UntypedRef& actor, const Client& client,
                       MessageEncoder encoder);

}  // namespace detail

template <class A>
caf::actor DurableRef<A>::handle(caf::actor_system& system) const {
  return detail::make_handle(system, *this, client(), [](const caf::type_erased_tuple& content) {
    return detail::encode_one_of<A>(content, typename A::message_types{});
  });
}

}  // namespace muster
