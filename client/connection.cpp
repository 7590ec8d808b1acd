#include "client/connection.hpp"

#include <hiredis.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/model/text.hpp"

namespace muster::client {
namespace {

/// The kernel would take megabytes at once. A slow link would then seem silent while it carries
/// them, and the request would be sent again.
constexpr int most_unsent_bytes = 32 << 10;

/// The reader bounds the depth of a reply, and so this recursion.
RespValue to_value(const redisReply& reply) {
  using Kind = RespValue::Kind;
  switch (reply.type) {
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS: return {.kind = Kind::text, .bytes{reply.str, reply.len}};
    case REDIS_REPLY_ERROR: return {.kind = Kind::error, .bytes{reply.str, reply.len}};
    case REDIS_REPLY_INTEGER: return {.kind = Kind::number, .integer = reply.integer};
    case REDIS_REPLY_ARRAY: {
      RespValue list{.kind = Kind::list};
      list.items.reserve(reply.elements);
      for (const redisReply* item : std::span{reply.element, reply.elements}) {
        list.items.push_back(to_value(*item));
      }
      return list;
    }
    default: return {};
  }
}

std::string cause_of(const tls::Fault& fault) {
  using enum tls::Fault::Kind;
  if (fault.kind == closed) return "the server closed the connection";
  return fault.kind == alert || fault.kind == protocol ? "TLS: " + fault.reason : fault.reason;
}

}  // namespace

Connection::Connection(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      context_(redisConnectNonBlock(endpoint_.ip.c_str(), address().port), redisFree) {
  if (!context_) throw std::bad_alloc{};
  if (context_->err != 0) fail(context_->errstr);
  setsockopt(context_->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent_bytes, sizeof(int));
  const char* ca = std::getenv("MUSTER_TLS_CA");
  if (ca == nullptr || *ca == '\0') return;
  try {
    tls_.emplace(tls::context_for_server(address().host, ca), address().host);
    tls_->use_socket(context_->fd);
  } catch (const std::runtime_error& error) {
    fail(error.what());
  }
}

void Connection::send(const Words& words) {
  protocol::RespWriter out{output_, protocol::RespVersion::resp2};
  out.array(words.size());
  for (const std::string& word : words) out.bulk(word);
}

RespValue Connection::receive(Millis patience) {
  begin_writing();
  for (;;) {
    if (auto reply = take_reply()) return std::move(*reply);
    if (!moves_within(patience)) fail("no answer within " + runtime::format_duration(patience));
  }
}

void Connection::begin_writing() {
  if (!output_.empty() && written_ == 0) transfer(POLLOUT);  // As a rule there is room for it.
}

bool Connection::moves_within(Millis time) {
  pollfd socket = interest();
  const auto ready = TEMP_FAILURE_RETRY(poll(&socket, 1, static_cast<int>(time.count())));
  if (ready < 0) fail(std::generic_category().message(errno));
  if (ready > 0) transfer(socket.revents);
  return ready > 0;
}

pollfd Connection::interest() const {
  const bool writes = !output_.empty() && !(tls_ && tls_->awaits_handshake());
  return {context_->fd, static_cast<short>(writes ? POLLIN | POLLOUT : POLLIN)};
}

/// Reading comes first: a server stops reading from a client that leaves its replies unread, and
/// the replies that came before a break say what was applied.
void Connection::transfer(int events) {
  if (tls_) {
    if (read_encrypted()) return;
    if (!output_.empty() && !tls_->fault()) write_some();
    if (const auto& fault = tls_->fault()) fail(cause_of(*fault));
  } else if (events == POLLOUT) {
    write_some();
  } else if (redisBufferRead(context_.get()) != REDIS_OK) {
    fail(context_->errstr);
  }
}

/// This hiredis knows no TLS, so it is given the plain text to parse.
bool Connection::read_encrypted() {
  std::string input;
  tls_->read_all_into(input);
  if (redisReaderFeed(context_->reader, input.data(), input.size()) != REDIS_OK)
    throw std::bad_alloc{};
  return !input.empty();
}

void Connection::write_some() {
  const std::string_view rest = std::string_view{output_}.substr(written_);
  if (tls_) {
    written_ += tls_->write(rest);
  } else if (const auto sent = ::send(context_->fd, rest.data(), rest.size(), MSG_NOSIGNAL);
             sent >= 0) {
    written_ += sent;
  } else if (errno != EAGAIN) {
    fail(std::generic_category().message(errno));
  }
  if (written_ < output_.size()) return;
  output_.erase(0, std::exchange(written_, 0)).shrink_to_fit();
}

std::optional<RespValue> Connection::take_reply() {
  void* parsed = nullptr;
  if (redisGetReplyFromReader(context_.get(), &parsed) != REDIS_OK) fail(context_->errstr);
  if (parsed == nullptr) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> owner{parsed, freeReplyObject};
  return to_value(*static_cast<const redisReply*>(parsed));
}

bool Connection::is_sound() const {
  pollfd socket{context_->fd, POLLIN};
  return last_failure(endpoint_) < made_ && poll(&socket, 1, 0) == 0;
}

void Connection::close_output() const { shutdown(context_->fd, SHUT_WR); }

void Connection::fail(std::string_view cause) const {
  throw Disconnected{to_string(endpoint_) + ": " + runtime::printable(cause)};
}

}  // namespace muster::client
