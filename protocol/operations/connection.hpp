#pragma once

// The commands with which the clients of Disque and of Redis say hello. Only RESP has them, and
// their grammars and replies are those systems', so gateways/resp/greetings.cpp reads their words.
// Beside them is WHOAMI. Every token may use them all.

#include "protocol/spec.hpp"

namespace muster::protocol {

using Greeting = Spec<Words, runtime::Done>;

extern const Greeting ping, echo, quit, auth, hello, client_command, list_commands;
/// See gateways/resp/transaction.hpp.
extern const Greeting multi, exec, discard;

/// What the client's token permits.
struct Identity {
  std::vector<std::string> roles;
  std::vector<std::string> allowed;
  std::vector<std::string> globs;
  std::vector<std::string> operations;  ///< The operationIds of the routes that it may use.
};

extern const Spec<Empty, Identity> who_am_i;

}  // namespace muster::protocol
