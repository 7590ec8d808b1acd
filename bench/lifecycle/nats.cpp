// Replies arrive on subscription 1 and jobs on subscription 2, in any order.

#include <algorithm>
#include <utility>

#include "bench/lifecycle/client.hpp"
#include "bench/lifecycle/connection.hpp"
#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

class JetStream final : public Client {
 public:
  explicit JetStream(const ClientOptions& options)
      : options_(options), inbox_("_INBOX." + options.name), connection_(options.port) {
    connection_.write(R"(CONNECT {"verbose":false,"headers":true,"no_responders":true})", "\r\n");
    connection_.write("SUB ", inbox_, " 1\r\nSUB ", inbox_, ".jobs 2\r\n");
  }

  void create_queue() override {
    const auto& queue = options_.queue;
    const auto replicas = std::to_string(std::max<std::size_t>(options_.replicas, 1));
    administer("STREAM.CREATE." + queue, R"({"retention":"workqueue","storage":"file","name":")" +
                                             queue + R"(","num_replicas":)" + replicas + "}");
    administer("CONSUMER.DURABLE.CREATE." + queue + ".workers",
               R"({"stream_name":")" + queue +
                   R"(","config":{"durable_name":"workers","ack_policy":"explicit",)"
                   R"("ack_wait":300000000000,"max_ack_pending":-1}})");
  }

  void add(const std::vector<std::string>& bodies) override {
    for (const auto& body : bodies) publish(options_.queue, inbox_, body);
    confirm(bodies.size());
  }

  // `no_wait` with `expires` waits for the first job, but not for a full batch. NATS 2.9 drops
  // a pull without a word if a job comes just as it expires, so a longer silence ends it too.
  std::vector<Job> fetch() override {
    publish(
        "$JS.API.CONSUMER.MSG.NEXT." + options_.queue + ".workers", inbox_ + ".jobs",
        R"({"no_wait":true,"expires":250000000,"batch":)" + std::to_string(options_.window) + "}");
    while (arrived_.size() < options_.window &&
           connection_.receives("MSG ", std::chrono::milliseconds{300})) {
      if (read_message().is_status) break;
    }
    return std::exchange(arrived_, {});
  }

  void acknowledge(const std::vector<Job>& jobs) override {
    for (const auto& job : jobs) publish(job.id, inbox_, "+ACK");
    confirm(jobs.size());
  }

 private:
  struct Message {
    bool is_reply = false;
    bool is_status = false;  ///< From the server itself: an error, or the end of a batch.
    std::string text;
  };

  /// A cluster may leave such a request unanswered while it elects, so it is repeated. Each try has
  /// its own inbox, where a late answer cannot be taken for another's.
  void administer(const std::string& action, const std::string& request) {
    for (int tries_left = 6;; --tries_left) {
      ClientOptions options = options_;
      options.name += "-try-" + std::to_string(++requests_);
      JetStream asker{options};
      asker.publish("$JS.API." + action, asker.inbox_, request);
      if (tries_left == 0 || asker.connection_.receives("MSG ", std::chrono::seconds{5}))
        return asker.confirm(1);
    }
  }

  void publish(const std::string& subject, const std::string& reply_to, const std::string& body) {
    connection_.write("PUB ", subject, " ", reply_to, " ", std::to_string(body.size()), "\r\n",
                      body, "\r\n");
  }

  void confirm(std::size_t replies) {
    while (replies > 0) {
      const auto message = read_message();
      if (!message.is_reply) continue;
      if (message.is_status || message.text.find(R"("error")") != std::string::npos) {
        fail_on_reply(message.text);
      }
      --replies;
    }
  }

  /// A job is put in `arrived_`, and returned as an empty message.
  Message read_message() {
    for (;;) {
      // [H]MSG subject subscription [reply-to] [header-size] size
      const auto line = connection_.read_line();
      if (line == "PING") connection_.write("PONG\r\n");
      if (line.starts_with("-ERR")) fail_on_reply(line);
      const bool is_status = line.starts_with("HMSG ");  // Our jobs have no headers.
      if (!is_status && !line.starts_with("MSG ")) continue;

      const auto subscription = line.find(' ', line.find(' ') + 1) + 1;
      const auto last_gap = line.rfind(' ');
      auto text = connection_.read_block(parse_number(line.substr(last_gap + 1)));
      const bool is_reply = line[subscription] == '1';
      if (is_reply || is_status) return {is_reply, is_status, std::move(text)};
      const auto reply_to = subscription + 2;
      arrived_.push_back({line.substr(reply_to, last_gap - reply_to), std::move(text)});
      return {};
    }
  }

  const ClientOptions options_;
  const std::string inbox_;
  Connection connection_;
  std::vector<Job> arrived_;
  int requests_ = 0;
};

}  // namespace

std::unique_ptr<Client> connect_nats(const ClientOptions& options) {
  return std::make_unique<JetStream>(options);
}

}  // namespace muster::bench
