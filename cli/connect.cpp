#include "cli/connect.hpp"

namespace muster::cli {
namespace {

std::string connection_advice(std::string_view failure) {
  const auto says = [&](std::string_view text) { return failure.find(text) != failure.npos; };
  if (says("NOAUTH")) return "\nGive one with --token or MUSTER_TOKEN.";
  if (says("TLS")) return "\nName the node's authority with --tls-ca or MUSTER_TLS_CA.";
  if (says("wrong tokens")) return "";
  return "\nStart a node with `muster serve`, or name one with --server.";
}

}  // namespace

client::Unreachable with_advice(const client::Unreachable& failure) {
  return client::Unreachable{failure.what() + connection_advice(failure.what())};
}

client::Client connect(const ClientOptions& options, client::Patience patience) try {
  client::Client client{options.servers, patience};
  client.connect();
  return client;
} catch (const client::Unreachable& failure) {
  throw with_advice(failure);
}

}  // namespace muster::cli
