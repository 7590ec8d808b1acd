#include "cli/old_client/connection.hpp"

extern "C" {  // It does not say so of its strings' functions.
#include <hiredis.h>
}
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// The reader bounds the depth of a reply, and so this recursion.
Answer to_answer(const redisReply& reply) {
  using Kind = Answer::Kind;
  switch (reply.type) {
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS: return {.kind = Kind::text, .bytes{reply.str, reply.len}};
    case REDIS_REPLY_ERROR: return {.kind = Kind::error, .bytes{reply.str, reply.len}};
    case REDIS_REPLY_INTEGER: return {.kind = Kind::number, .integer = reply.integer};
    case REDIS_REPLY_ARRAY: {
      Answer list{.kind = Kind::list};
      for (const redisReply* item : std::span{reply.element, reply.elements}) {
        list.items.push_back(to_answer(*item));
      }
      return list;
    }
    default: return {};
  }
}

std::string describe(const tls::Fault& fault) {
  using enum tls::Fault::Kind;
  if (fault.kind == closed) return "the server closed the connection";
  return fault.kind == alert || fault.kind == protocol ? "TLS: " + fault.reason : fault.reason;
}

}  // namespace

void Connection::Free::operator()(redisContext* context) const { redisFree(context); }

Connection::Connection(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      context_(redisConnectNonBlock(endpoint_.ip.c_str(), address().port)) {
  if (!context_) throw std::bad_alloc{};
  if (context_->err != 0) fail(context_->errstr);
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
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  if (redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), starts.data(),
                             sizes.data()) != REDIS_OK) {
    throw std::bad_alloc{};
  }
  has_output_ = true;
}

Answer Connection::receive(runtime::Millis patience) {
  for (;;) {
    if (auto reply = take_reply()) return std::move(*reply);
    pollfd socket = interest();
    const auto ready = TEMP_FAILURE_RETRY(poll(&socket, 1, static_cast<int>(patience.count())));
    if (ready < 0) fail(std::generic_category().message(errno));
    if (ready == 0) fail("no answer within " + runtime::format_duration(patience));
    transfer(socket.revents);
  }
}

pollfd Connection::interest() const {
  const bool writes = has_output_ && !(tls_ && tls_->awaits_handshake());
  return {context_->fd, static_cast<short>(writes ? POLLIN | POLLOUT : POLLIN)};
}

void Connection::transfer(int events) {
  if (tls_) return transfer_encrypted();
  // Reading comes first: a server stops reading from a client that leaves its replies unread,
  // and the replies that came before a break say what was applied.
  if (events != POLLOUT) {
    if (redisBufferRead(context_.get()) != REDIS_OK) fail(context_->errstr);
  } else {
    int done = 0;
    if (redisBufferWrite(context_.get(), &done) != REDIS_OK) fail(context_->errstr);
    has_output_ = done == 0;
  }
}

/// This hiredis knows no TLS, so it only formats and parses.
void Connection::transfer_encrypted() {
  std::string input;
  tls_->read_all_into(input);
  if (!input.empty()) {
    if (redisReaderFeed(context_->reader, input.data(), input.size()) != REDIS_OK)
      throw std::bad_alloc{};
    return;  // The replies that came before a fault say what was applied.
  }
  if (has_output_ && !tls_->fault()) {
    const std::string_view output{context_->obuf, sdslen(context_->obuf)};
    encrypted_ += tls_->write(output.substr(encrypted_));
    has_output_ = encrypted_ < output.size();
    // Waiting until half is dead keeps the cost of moving the rest constant for each byte.
    if (2 * encrypted_ >= output.size())
      sdsrange(context_->obuf, static_cast<int>(std::exchange(encrypted_, 0)), -1);
  }
  if (const auto& fault = tls_->fault()) fail(describe(*fault));
}

std::optional<Answer> Connection::take_reply() {
  void* parsed = nullptr;
  if (redisGetReplyFromReader(context_.get(), &parsed) != REDIS_OK) fail(context_->errstr);
  if (parsed == nullptr) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> owner{parsed, freeReplyObject};
  Answer answer = to_answer(*static_cast<const redisReply*>(parsed));
  if (is_outage(answer)) note_failure(endpoint_);
  return answer;
}

bool Connection::is_open() const {
  pollfd socket{context_->fd, POLLIN};
  return poll(&socket, 1, 0) == 0;
}

void Connection::close_output() const { shutdown(context_->fd, SHUT_WR); }

void Connection::fail(std::string_view cause) const {
  note_failure(endpoint_);
  throw Disconnected{to_string(endpoint_) + ": " + runtime::printable(cause)};
}

}  // namespace muster::cli
