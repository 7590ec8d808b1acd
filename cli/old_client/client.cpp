#include "cli/old_client/client.hpp"

#include "cli/old_client/race.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

std::string advice_for(std::string_view failure) {
  const auto says = [&](std::string_view text) { return failure.find(text) != failure.npos; };
  if (says("NOAUTH")) return "\nGive one with --token or MUSTER_TOKEN.";
  if (says("TLS")) return "\nName the node's authority with --tls-ca or MUSTER_TLS_CA.";
  if (says("wrong tokens")) return "";
  return "\nStart a node with `muster serve`, or name one with --server.";
}

Connection connect_old(const ClientOptions& options) {
  try {
    return connect_to_any(options.servers);
  } catch (const Disconnected& failure) {
    throw Disconnected{failure.what() + advice_for(failure.what())};
  }
}

}  // namespace

Client::Client(const ClientOptions& options)
    : servers_(options.servers), connection_(connect_old(options)) {}

Answer Client::call(const Words& words, runtime::Millis within) {
  for (std::vector<Endpoint> refused;;) {
    connection().send(words);
    Answer answer = connection().receive(within);
    if (!answer.is_error()) return answer;
    if (answer.code() != "UNAVAILABLE") throw Failure{describe_refusal(answer)};
    refused.push_back(connection().endpoint());
    try {
      connection_ = connect_to_another(servers_, refused);
    } catch (const Disconnected& failure) {
      throw Failure{describe_refusal(answer) + "; " + failure.what()};
    }
    if (!connection_) throw Failure{describe_refusal(answer)};
  }
}

Answer Client::ask(const Words& words) { return race(connection_, servers_, words, patience); }

Answer Client::read(const Words& words) {
  Answer answer = ask(words);
  if (answer.is_error()) throw Failure{describe_refusal(answer)};
  return answer;
}

Connection& Client::connection() {
  if (!connection_) connection_ = connect_to_any(servers_);
  return *connection_;
}

std::string describe_refusal(const Answer& error) {
  std::string_view text = error.bytes;
  if (text.starts_with("ERR ")) text.remove_prefix(4);
  return runtime::printable(text, 1000);
}

}  // namespace muster::cli
