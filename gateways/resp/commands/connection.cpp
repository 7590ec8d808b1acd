// Commands about the connection, with which the clients of Disque and of Redis say hello.

#include <algorithm>
#include <array>
#include <cctype>

#include "gateways/auth/guard.hpp"
#include "gateways/resp/commands/cluster.hpp"
#include "gateways/resp/table.hpp"
#include "runtime/model/limits.hpp"

namespace muster::resp {
namespace {

Plan answer_ok() {
  return answer([](Response& response) { response.out.ok(); });
}

Plan echo(Arguments& arguments, const Host& /*host*/) {
  return answer([text = std::string{arguments.text("the message")}](Response& response) {
    response.out.bulk(text);
  });
}

Plan ping(Arguments& arguments, const Host& host) {
  if (arguments.more()) return echo(arguments, host);
  return answer([](Response& response) { response.out.simple("PONG"); });
}

Plan quit(Arguments& /*arguments*/, const Host& /*host*/) {
  Plan plan = answer_ok();
  plan.later = Plan::Later::discard;
  return plan;
}

/// Signs in with `token`, or stays signed in without one. Returns false once it has refused.
bool sign_in(Response& response, std::optional<Digest> token) {
  if (!response.host.keyring) return true;
  if (token && response.host.keyring->sign_in(*token, response.client.peer, response.host.now()) ==
                   SignIn::too_soon) {
    response.out.error({runtime::ErrorCode::unavailable, std::string{Guesses::refusal}});
    return false;
  }
  if (!token) token = response.client.credential;
  if (!response.host.permit_of(token)) {
    response.out.error(no_token_error());
    return false;
  }
  response.client.credential = token;
  return true;
}

Plan authenticate(Arguments& arguments, const Host& host) {
  // Clients match on these words.
  if (!host.keyring) arguments.refuse("Client sent AUTH, but no password is set");
  if (arguments.left() == 2) arguments.text("the user");
  return answer([token = digest_of(arguments.text("the token"))](Response& response) {
    if (sign_in(response, token)) response.out.ok();
  });
}

std::string read_client_name(Arguments& arguments) {
  const std::string_view name = arguments.text("SETNAME");
  if (name.size() > runtime::limits::name_bytes ||
      std::any_of(name.begin(), name.end(), [](char byte) { return byte < '!' || byte > '~'; })) {
    arguments.refuse_value("a client's name", "at most " +
                                                  std::to_string(runtime::limits::name_bytes) +
                                                  " ASCII characters, without spaces");
  }
  return std::string{name};
}

void write_redis_hello(Writer& out, const Client& client) {
  out.map(7);
  out.field("server", "muster");
  out.field("version", MUSTER_VERSION);
  out.field("proto", static_cast<int>(client.protocol));
  out.field("id", static_cast<std::uint64_t>(client.id));
  out.field("mode", "standalone");
  out.field("role", "master");
  out.bulk("modules");
  out.array(0);
}

/// Disque's clients never give HELLO an argument, and those of Redis always do.
Plan hello(Arguments& arguments, const Host& /*host*/) {
  if (!arguments.more()) {
    return answer([](Response& response) {
      if (sign_in(response, std::nullopt)) write_disque_hello(response);
    });
  }
  const std::uint64_t version = arguments.number("the protocol version");
  std::optional<std::string> name;
  std::optional<Digest> token;
  while (arguments.more()) {
    if (arguments.accept("AUTH")) {
      // As in Redis, any password will do when none is set.
      arguments.text("AUTH");
      token = digest_of(arguments.text("AUTH"));
    } else if (arguments.accept("SETNAME")) {
      name = read_client_name(arguments);
    } else {
      arguments.refuse_unknown();
    }
  }
  return answer([version, token, name = std::move(name)](Response& response) {
    if (version != 2 && version != 3) {
      return response.out.error("NOPROTO", "the protocol version must be 2 or 3");
    }
    if (!sign_in(response, token)) return;
    Client& client = response.client;
    client.protocol = static_cast<Protocol>(version);
    if (name) client.name = *name;
    Writer out = response.out.speaking(client.protocol);
    write_redis_hello(out, client);
  });
}

Plan client(Arguments& arguments, const Host& /*host*/) {
  if (arguments.accept("SETNAME")) {
    return answer([name = read_client_name(arguments)](Response& response) {
      response.client.name = name;
      response.out.ok();
    });
  }
  if (arguments.accept("GETNAME")) {
    return answer([](Response& response) {
      if (response.client.name.empty()) return response.out.null_bulk();
      response.out.bulk(response.client.name);
    });
  }
  if (arguments.accept("ID")) {
    return answer([](Response& response) {
      response.out.integer(static_cast<std::uint64_t>(response.client.id));
    });
  }
  if (arguments.accept("SETINFO")) {
    arguments.text("SETINFO");
    arguments.text("SETINFO");
    return answer_ok();
  }
  arguments.refuse_unknown("subcommand");
  return {};
}

std::string lower_case(std::string_view name) {
  std::string lower{name};
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter));
  return lower;
}

std::size_t command_count() {
  std::size_t count = 0;
  for (const CommandGroup* group : command_groups()) count += group->commands.size();
  return count;
}

/// Each command's name, arity, flags and three positions of keys, of which it has none.
void write_command_list(Response& response) {
  Writer& out = response.out;
  out.array(command_count());
  for (const CommandGroup* group : command_groups()) {
    for (const CommandSpec& command : group->commands) {
      const auto words = static_cast<std::int64_t>(command.least_arguments) + 1;
      out.array(6);
      out.bulk(lower_case(command.name));
      out.integer(command.least_arguments == command.most_arguments ? words : -words);
      out.array(0);
      for (int position = 0; position < 3; ++position) out.integer(0);
    }
  }
}

/// What redis-cli makes its help and its hints from. No `wanted` commands means all.
void write_command_docs(Writer& out, const std::vector<const CommandSpec*>& wanted) {
  std::vector<std::pair<const CommandGroup*, const CommandSpec*>> chosen;
  for (const CommandGroup* group : command_groups()) {
    for (const CommandSpec& command : group->commands) {
      if (wanted.empty() || std::find(wanted.begin(), wanted.end(), &command) != wanted.end()) {
        chosen.emplace_back(group, &command);
      }
    }
  }
  out.map(chosen.size());
  for (const auto& [group, command] : chosen) {
    out.bulk(lower_case(command->name));
    out.map(3);
    out.field("summary", command->summary);
    out.field("group", group->name);
    out.bulk("arguments");
    out.array(1);
    out.map(2);
    out.field("name", command->usage);
    out.field("type", "string");
  }
}

Plan list_commands(Arguments& arguments, const Host& /*host*/) {
  if (!arguments.more()) return answer(write_command_list);
  if (arguments.accept("COUNT")) {
    return answer([](Response& response) { response.out.integer(command_count()); });
  }
  if (!arguments.accept("DOCS")) arguments.refuse_unknown("subcommand");
  std::vector<const CommandSpec*> wanted;
  while (arguments.more()) wanted.push_back(find_command(arguments.text("DOCS")));
  return answer([wanted = std::move(wanted)](Response& response) {
    write_command_docs(response.out, wanted);
  });
}

constexpr auto connection_rows = std::to_array<CommandSpec>({
    {"PING", 0, 1, ping, "[message]", "Check the connection"},
    {"ECHO", 1, 1, echo, "message", "Get a message back"},
    {"QUIT", 0, 0, quit, "", "Close the connection"},
    {"AUTH", 1, 2, authenticate, "[user] password", "Sign in"},
    {"HELLO", 0, any, hello, "[2|3 [AUTH user password] [SETNAME name]]",
     "List the nodes, or choose a protocol version"},
    {"CLIENT", 1, any, client, "SETNAME name | GETNAME | ID | SETINFO name value",
     "Name this connection"},
    {"COMMAND", 0, 1'000, list_commands, "[COUNT | DOCS [command...]]", "List the commands"},
});

}  // namespace

constexpr CommandGroup connection_commands{"connection", connection_rows};

}  // namespace muster::resp
