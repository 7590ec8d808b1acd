// AMQP has no reply to an acknowledgement. The server shows that it has taken one only by sending
// more, since a consumer may hold no more than a window of jobs.

#include <amqp.h>
#include <amqp_tcp_socket.h>

#include <array>
#include <set>
#include <string_view>

#include "bench/lifecycle/client.hpp"
#include "bench/lifecycle/connection.hpp"
#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

constexpr amqp_channel_t channel = 1;
constexpr timeval fetch_wait{.tv_usec = 250'000};

/// The library does not write through the pointer.
amqp_bytes_t as_bytes(std::string_view text) {
  return {text.size(), const_cast<char*>(text.data())};
}

void check(int status) {
  if (status != AMQP_STATUS_OK) fail(amqp_error_string2(status));
}

void check(const amqp_rpc_reply_t& reply) {
  if (reply.reply_type == AMQP_RESPONSE_NORMAL) return;
  if (reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION) {
    fail(amqp_error_string2(reply.library_error));
  }
  fail_on_reply(amqp_method_name(reply.reply.id));
}

class QuorumQueue final : public Client {
 public:
  explicit QuorumQueue(const ClientOptions& options) : options_(options) {
    check(amqp_socket_open(amqp_tcp_socket_new(state()), "127.0.0.1", options.port));
    check(amqp_set_rpc_timeout(state(), &patience));
    check(amqp_login(state(), "/", 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN, "guest",
                     "guest"));
    amqp_channel_open(state(), channel);
    check_last_call();
    amqp_confirm_select(state(), channel);
    check_last_call();
  }

  void create_queue() override {
    std::array<amqp_table_entry_t, 2> entries{
        {{as_bytes("x-queue-type"), {AMQP_FIELD_KIND_UTF8, {.bytes = as_bytes("quorum")}}},
         {as_bytes("x-quorum-initial-group-size"),
          {AMQP_FIELD_KIND_I64, {.i64 = static_cast<std::int64_t>(options_.replicas)}}}}};
    const amqp_table_t arguments{options_.replicas == 0 ? 1 : 2, entries.data()};
    amqp_queue_declare(state(), channel, as_bytes(options_.queue), /*passive=*/0, /*durable=*/1,
                       /*exclusive=*/0, /*auto_delete=*/0, arguments);
    check_last_call();
  }

  void add(const std::vector<std::string>& bodies) override {
    const amqp_basic_properties_t persistent{._flags = AMQP_BASIC_DELIVERY_MODE_FLAG,
                                             .delivery_mode = AMQP_DELIVERY_PERSISTENT};
    std::set<std::uint64_t> unconfirmed;
    for (const auto& body : bodies) {
      check(amqp_basic_publish(state(), channel, amqp_empty_bytes, as_bytes(options_.queue),
                               /*mandatory=*/1, /*immediate=*/0, &persistent, as_bytes(body)));
      unconfirmed.insert(++published_);
    }
    while (!unconfirmed.empty()) {
      const amqp_basic_ack_t confirmed = read_confirmation();
      unconfirmed.erase(confirmed.multiple != 0 ? unconfirmed.begin()
                                                : unconfirmed.lower_bound(confirmed.delivery_tag),
                        unconfirmed.upper_bound(confirmed.delivery_tag));
    }
  }

  std::vector<Job> fetch() override {
    if (!consuming_) start_consuming();
    std::vector<Job> jobs;
    for (timeval wait = fetch_wait; jobs.size() < options_.window; wait = {}) {
      amqp_maybe_release_buffers(state());
      amqp_envelope_t envelope;
      const auto reply = amqp_consume_message(state(), &envelope, &wait, 0);
      if (reply.library_error == AMQP_STATUS_TIMEOUT) break;
      check(reply);
      const amqp_bytes_t& body = envelope.message.body;
      jobs.push_back({std::to_string(envelope.delivery_tag),
                      {static_cast<const char*>(body.bytes), body.len}});
      amqp_destroy_envelope(&envelope);
    }
    return jobs;
  }

  void acknowledge(const std::vector<Job>& jobs) override {
    check(amqp_basic_ack(state(), channel, parse_number(jobs.back().id), /*multiple=*/1));
  }

 private:
  amqp_connection_state_t state() { return state_.get(); }

  void check_last_call() { check(amqp_get_rpc_reply(state())); }

  void start_consuming() {
    amqp_basic_qos(state(), channel, 0, static_cast<std::uint16_t>(options_.window), /*global=*/0);
    check_last_call();
    amqp_basic_consume(state(), channel, as_bytes(options_.queue), amqp_empty_bytes,
                       /*no_local=*/0, /*no_ack=*/0, /*exclusive=*/0, amqp_empty_table);
    check_last_call();
    consuming_ = true;
  }

  amqp_basic_ack_t read_confirmation() {
    amqp_maybe_release_buffers(state());
    amqp_frame_t frame;
    check(amqp_simple_wait_frame_noblock(state(), &frame, &patience));
    if (frame.frame_type != AMQP_FRAME_METHOD) fail("the server did not confirm an add");
    const amqp_method_t& method = frame.payload.method;
    if (method.id != AMQP_BASIC_ACK_METHOD) fail_on_reply(amqp_method_name(method.id));
    return *static_cast<const amqp_basic_ack_t*>(method.decoded);
  }

  const ClientOptions options_;
  const std::unique_ptr<amqp_connection_state_t_, int (*)(amqp_connection_state_t)> state_{
      amqp_new_connection(), amqp_destroy_connection};
  std::uint64_t published_ = 0;
  bool consuming_ = false;
};

}  // namespace

std::unique_ptr<Client> connect_amqp(const ClientOptions& options) {
  return std::make_unique<QuorumQueue>(options);
}

}  // namespace muster::bench
