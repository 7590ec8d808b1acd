#include "protocol/operations/connection.hpp"

#include <array>

#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

constexpr Greeting greeting(std::string_view command, Grammar grammar, std::string_view summary,
                            Roles roles = every_role) {
  return {{.command = command,
           .summary = summary,
           .roles = roles,
           .scope = Scope::named,
           .grammar = grammar},
          [](Parameters& in, Words& words) { in.argument<Text>("", "", words).many().optional(); },
          [](ReplyVisitor& /*out*/, runtime::Done& /*done*/) {},
          by_planner};
}

constexpr Roles anyone{true, true, true, /*anonymous=*/true};

}  // namespace

constexpr Greeting ping = greeting("PING", {"[message]", 0, 1}, "Check the connection");
constexpr Greeting echo = greeting("ECHO", {"message", 1, 1}, "Get a message back");
constexpr Greeting quit = greeting("QUIT", {"", 0, 0}, "Close the connection", anyone);
constexpr Greeting auth = greeting("AUTH", {"[user] password", 1, 2}, "Sign in", anyone);
constexpr Greeting hello = greeting("HELLO", {"[2|3 [AUTH user password] [SETNAME name]]"},
                                    "List the nodes, or choose a protocol version", anyone);
constexpr Greeting client_command = greeting(
    "CLIENT", {"SETNAME name | GETNAME | ID | SETINFO name value", 1}, "Name this connection");
constexpr Greeting list_commands =
    greeting("COMMAND", {"[COUNT | DOCS [command...]]", 0, 1'000}, "List the commands");
constexpr Greeting multi = greeting("MULTI", {"", 0, 0}, "Hold back the commands that follow");
constexpr Greeting exec = greeting("EXEC", {"", 0, 0}, "Run the commands since MULTI");
constexpr Greeting discard = greeting("DISCARD", {"", 0, 0}, "Forget the commands since MULTI");

constexpr Spec<Empty, Identity> who_am_i{{.command = "WHOAMI",
                                          .summary = "Say what this token may do",
                                          .roles = every_role,
                                          .scope = Scope::named,
                                          .route = {"whoAmI", "GET /whoami"}},
                                         no_parameters,
                                         [](ReplyVisitor& out, Identity& identity) {
                                           out.record();
                                           out.list("roles", identity.roles);
                                           out.list("allow", identity.allowed);
                                           out.list("queues", identity.globs);
                                           out.list("operations", identity.operations);
                                         },
                                         by_planner};

constexpr auto connection_specs =
    std::to_array<const AnySpec*>({&ping, &echo, &quit, &auth, &hello, &client_command,
                                   &list_commands, &multi, &exec, &discard, &who_am_i});
constexpr Group connection_operations{"connection", connection_specs};

}  // namespace muster::protocol
