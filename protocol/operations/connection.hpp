#pragma once

// The commands with which the clients of Disque and of Redis say hello. Only RESP has them, and
// their grammars and replies are those systems', so gateways/resp/greetings.cpp reads their words.

#include "protocol/spec.hpp"

namespace muster::protocol {

using Greeting = Spec<Words, runtime::Done>;

extern const Greeting ping, echo, quit, auth, hello, client_command, list_commands;

}  // namespace muster::protocol
