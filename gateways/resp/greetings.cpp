// Commands about the connection, with which the clients of Disque and of Redis say hello.

#include <algorithm>
#include <array>

#include "gateways/planners/reports.hpp"
#include "gateways/resp/frontend.hpp"
#include "protocol/operations/connection.hpp"
#include "protocol/table.hpp"
#include "runtime/model/limits.hpp"

namespace muster::resp {
namespace {

using gateway::answer;
using gateway::Client;
using gateway::Digest;
using gateway::digest_of;
using gateway::Host;
using gateway::Plan;
using gateway::Responder;
using protocol::Arguments;
using protocol::CommandInfo;
using protocol::RespWriter;

Plan answer_ok() {
  return answer([](Responder& response) { writer_of(response).ok(); });
}

Plan echo(Arguments& arguments, const Host& /*host*/) {
  return answer([text = std::string{arguments.text("the message")}](Responder& response) {
    writer_of(response).bulk(text);
  });
}

Plan ping(Arguments& arguments, const Host& host) {
  if (arguments.more()) return echo(arguments, host);
  return answer([](Responder& response) { writer_of(response).simple("PONG"); });
}

Plan quit(Arguments& /*arguments*/, const Host& /*host*/) {
  Plan plan = answer_ok();
  plan.later = Plan::Later::discard;
  return plan;
}

/// The session then opens its `Transaction`, which takes the commands that follow.
Plan multi(Arguments& /*arguments*/, const Host& /*host*/) { return answer_ok(); }

Plan without_multi(Arguments& /*arguments*/, const Host& /*host*/) {
  return gateway::refuse(
      {runtime::ErrorCode::invalid, "EXEC and DISCARD need a MULTI before them"});
}

/// Signs in with `token`, or stays signed in without one. Returns false once it has refused.
bool sign_in(Responder& response, std::optional<Digest> token) {
  if (!response.host.keyring) return true;
  if (token && response.host.keyring->sign_in(*token, response.client.peer, response.host.now()) ==
                   gateway::SignIn::too_soon) {
    writer_of(response).error(
        {runtime::ErrorCode::unavailable, std::string{gateway::Guesses::refusal}});
    return false;
  }
  if (!token) token = response.client.credential;
  if (!response.host.permit_of(token)) {
    writer_of(response).error(gateway::no_token_error());
    return false;
  }
  response.client.credential = token;
  return true;
}

Plan authenticate(Arguments& arguments, const Host& host) {
  // Clients match on these words.
  if (!host.keyring) arguments.refuse("Client sent AUTH, but no password is set");
  if (arguments.left() == 2) arguments.text("the user");
  return answer([token = digest_of(arguments.text("the token"))](Responder& response) {
    if (sign_in(response, token)) writer_of(response).ok();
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

void write_redis_hello(RespWriter out, const Client& client) {
  out.map(7);
  out.field("server", "muster");
  out.field("version", MUSTER_VERSION);
  out.field("proto", static_cast<int>(client.resp_version));
  out.field("id", static_cast<std::uint64_t>(client.id));
  out.field("mode", "standalone");
  out.field("role", "master");
  out.bulk("modules");
  out.array(0);
}

/// Disque's clients prefer the node with the lowest.
std::string_view priority(const protocol::ClusterReport::Node& node) {
  if (node.leaving || node.draining || node.port == 0)
    return "100";  // An embedded node has no port.
  return node.up ? "1" : "10";
}

void write_disque_hello(RespWriter out, const Host& host) {
  const auto nodes = gateway::report_cluster(host).nodes;
  out.array(2 + nodes.size());
  out.integer(1);
  out.bulk(host.node_id);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    out.array(4);
    out.bulk(nodes[i].id);
    // A lone node has no address, and its clients keep to the one that they dialled.
    out.bulk(nodes.size() > 1 ? host.cluster().members[i].contact.address.host : "");
    out.bulk(std::to_string(nodes[i].port));
    out.bulk(priority(nodes[i]));
  }
}

/// Disque's clients never give HELLO an argument, and those of Redis always do.
Plan hello(Arguments& arguments, const Host& /*host*/) {
  if (!arguments.more()) {
    return answer([](Responder& response) {
      if (sign_in(response, std::nullopt)) write_disque_hello(writer_of(response), response.host);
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
  return answer([version, token, name = std::move(name)](Responder& response) {
    if (version != 2 && version != 3) {
      return writer_of(response).error("NOPROTO", "the protocol version must be 2 or 3");
    }
    if (!sign_in(response, token)) return;
    Client& client = response.client;
    client.resp_version = static_cast<protocol::RespVersion>(version);
    if (name) client.name = *name;
    write_redis_hello(writer_of(response), client);
  });
}

Plan client(Arguments& arguments, const Host& /*host*/) {
  if (arguments.accept("SETNAME")) {
    return answer([name = read_client_name(arguments)](Responder& response) {
      response.client.name = name;
      writer_of(response).ok();
    });
  }
  if (arguments.accept("GETNAME")) {
    return answer([](Responder& response) {
      if (response.client.name.empty()) return writer_of(response).null_bulk();
      writer_of(response).bulk(response.client.name);
    });
  }
  if (arguments.accept("ID")) {
    return answer([](Responder& response) {
      writer_of(response).integer(static_cast<std::uint64_t>(response.client.id));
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

/// Each command's name, arity, flags and three positions of keys, of which it has none.
void write_command_list(Responder& response) {
  RespWriter out = writer_of(response);
  out.array(protocol::commands().size());
  for (const CommandInfo& command : protocol::commands()) {
    const auto words = static_cast<std::int64_t>(command.least_arguments) + 1;
    out.array(6);
    out.bulk(protocol::lower_case(command.name));
    out.integer(command.least_arguments == command.most_arguments ? words : -words);
    out.array(0);
    for (int position = 0; position < 3; ++position) out.integer(0);
  }
}

/// What redis-cli makes its help and its hints from. No `wanted` commands means all.
void write_command_docs(RespWriter out, const std::vector<const CommandInfo*>& wanted) {
  const auto is_wanted = [&wanted](const CommandInfo& command) {
    return wanted.empty() || std::ranges::find(wanted, &command) != wanted.end();
  };
  out.map(std::ranges::count_if(protocol::commands(), is_wanted));
  for (const CommandInfo& command : protocol::commands()) {
    if (!is_wanted(command)) continue;
    out.bulk(protocol::lower_case(command.name));
    out.map(3);
    out.field("summary", command.summary);
    out.field("group", command.group);
    out.bulk("arguments");
    out.array(1);
    out.map(2);
    out.field("name", command.usage);
    out.field("type", "string");
  }
}

Plan list_commands(Arguments& arguments, const Host& /*host*/) {
  if (!arguments.more()) return answer(write_command_list);
  if (arguments.accept("COUNT")) {
    return answer(
        [](Responder& response) { writer_of(response).integer(protocol::commands().size()); });
  }
  if (!arguments.accept("DOCS")) arguments.refuse_unknown("subcommand");
  std::vector<const CommandInfo*> wanted;
  while (arguments.more()) wanted.push_back(protocol::find_command(arguments.text("DOCS")));
  return answer([wanted = std::move(wanted)](Responder& response) {
    write_command_docs(writer_of(response), wanted);
  });
}

constexpr auto greetings =
    std::to_array<std::pair<const protocol::Greeting*, Plan (*)(Arguments&, const Host&)>>(
        {{&protocol::ping, ping},
         {&protocol::echo, echo},
         {&protocol::quit, quit},
         {&protocol::multi, multi},
         {&protocol::exec, without_multi},
         {&protocol::discard, without_multi},
         {&protocol::auth, authenticate},
         {&protocol::hello, hello},
         {&protocol::client_command, client},
         {&protocol::list_commands, list_commands}});

}  // namespace

std::optional<Plan> plan_greeting(protocol::Invocation& invocation, const Host& host) {
  for (const auto& [spec, plan_of] : greetings) {
    if (spec != &invocation.spec) continue;
    protocol::PackedWords words;
    for (const std::string& word : std::exchange(spec->request_of(invocation), {})) {
      words.extend_word(word);
      words.end_word();
    }
    Arguments arguments{words, 0};
    Plan plan = plan_of(arguments, host);
    arguments.refuse_unknown();
    if (auto& error = arguments.error()) return gateway::refuse(std::move(*error));
    return plan;
  }
  return std::nullopt;
}

}  // namespace muster::resp
