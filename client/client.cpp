#include "client/client.hpp"

#include <thread>

#include "client/hedge.hpp"
#include "runtime/model/text.hpp"

namespace muster::client {
namespace {

constexpr Millis pause_in_outage{250};

}  // namespace

Connection& Client::connect() {
  if (!connection_) connection_ = connect_to_any(servers_, patience.silence);
  return connection_.value();
}

RespValue Client::exchange(const protocol::AnySpec& spec, const Words& words, const Wait& wait) {
  if (!is_connected()) connection_.reset();
  return spec.is_repeatable() ? repeat_until_answered(words, wait)
                              : apply_at_most_once(words, wait);
}

RespValue Client::repeat_until_answered(const Words& words, const Wait& wait) {
  const auto deadline = Clock::now() + patience.outage;
  for (;; std::this_thread::sleep_for(pause_in_outage)) {
    try {
      connect();
      return ask_any(connection_, servers_, words, patience.silence, wait.time);
    } catch (const Disconnected&) {
      if (Clock::now() >= deadline) throw;
    }
  }
}

RespValue Client::apply_at_most_once(const Words& words, const Wait& wait) {
  for (std::vector<Endpoint> unavailable;;) {
    const Endpoint endpoint = connect().endpoint();
    RespValue reply = send_once(words, wait);
    if (reply.kind != RespValue::Kind::error) return reply;
    const runtime::ErrorCode code = error_of(reply).code;
    if (is_outage(code)) note_failure(endpoint);
    if (code != runtime::ErrorCode::unavailable || wait.stop.stop_requested()) return reply;
    unavailable.push_back(endpoint);
    try {
      connection_ = connect_to_any(servers_, patience.silence, unavailable);
    } catch (const Unreachable& failure) {
      reply.bytes.append("; ").append(failure.what());
      return reply;
    }
    if (!connection_) return reply;
  }
}

RespValue Client::send_once(const Words& words, const Wait& wait) {
  if (wait.stop.stop_requested()) return {};
  connect().send(words);
  RespValue reply = await_reply(wait);
  if (wait.stop.stop_requested()) connection_.reset();
  return reply;
}

RespValue Client::await_reply(const Wait& wait) try {
  Connection& connection = connect();
  const std::stop_callback end_wait{wait.stop, [&] { connection.close_output(); }};
  return connection.receive(wait.time + patience.silence);
} catch (const Disconnected&) {
  // A connection that we have half closed may break through no fault of its server.
  drop_connection(!wait.stop.stop_requested());
  throw;
}

bool Client::hears_within(Millis time) try {
  connect().begin_writing();
  return connect().moves_within(time);
} catch (const Disconnected&) {
  drop_connection(true);
  throw;
}

void Client::drop_connection(bool is_servers_fault) {
  if (connection_ && is_servers_fault) note_failure(connection_->endpoint());
  connection_.reset();
}

void Client::bind(const protocol::AnySpec& spec) {
  queued_ = spec.invoke();
  parameters_.list.clear();
  queued_->bind(parameters_);
  words_ = {std::string{spec.command}, std::string{spec.subcommand}};
}

void Client::send_queued() {
  words_.resize(queued_->spec.subcommand.empty() ? 1 : 2);
  spell_parameters(parameters_, words_);
  connect().send(words_);
}

std::string describe(const runtime::Error& refusal) {
  const bool has_code = refusal.code != runtime::ErrorCode::invalid;
  return runtime::printable(
      (has_code ? std::string{name(refusal.code)} + ' ' : "") + refusal.message, 1000);
}

}  // namespace muster::client
