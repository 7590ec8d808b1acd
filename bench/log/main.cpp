// Usage: muster-log muster|redis|nats PORT append|read LOG RECORDS
//
// Appends records from four connections, 100 at a time each, or reads them back from the start,
// 1,000 at a time. It checks that each comes once and in its producer's order, and prints the
// records a second.

#include <array>
#include <cstdio>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "bench/lifecycle/connection.hpp"
#include "bench/lifecycle/number.hpp"
#include "cli/load/body.hpp"

namespace muster::bench {
namespace {

using load::check_body;
using load::Clock;
using load::make_body;
using load::Stamp;

constexpr std::uint32_t producers = 4;
constexpr std::size_t window = 100;
constexpr std::size_t page = 1'000;
constexpr std::size_t body_bytes = 128;

using Take = std::function<void(const std::string& body)>;

/// One connection to one log.
class Log {
 public:
  Log(std::uint16_t port, std::string name) : connection_(port), name_(std::move(name)) {}
  virtual ~Log() = default;

  virtual void create() {}
  virtual void send(const std::string& body) = 0;
  /// Waits for the answer to the oldest `send`.
  virtual void confirm() = 0;
  /// Reads the next `count` records, which exist.
  virtual void read(std::size_t count, const Take& take) = 0;

 protected:
  void command(std::initializer_list<std::string_view> words) {
    connection_.write("*", std::to_string(words.size()), "\r\n");
    for (const auto word : words)
      connection_.write("$", std::to_string(word.size()), "\r\n", word, "\r\n");
  }

  /// The number on a line of RESP, which must be of that type.
  std::size_t header(char type) {
    const std::string line = connection_.read_line();
    if (!line.starts_with(type)) fail_on_reply(line);
    return parse_number(std::string_view{line}.substr(1));
  }

  std::string bulk() { return connection_.read_block(header('$')); }

  Connection connection_;
  const std::string name_;
};

class MusterLog final : public Log {
 public:
  using Log::Log;

  void send(const std::string& body) override { command({"TADD", name_, body}); }

  void confirm() override {
    for (const char type : {'*', ':', ':'}) header(type);
  }

  void read(std::size_t count, const Take& take) override {
    command({"TREAD", name_, "0", std::to_string(next_), "COUNT", std::to_string(count)});
    if (header('*') != count) fail("records are missing");
    for (; count > 0; --count) {
      header('*');
      header(':');
      if (header(':') != next_++) fail("the offsets have a gap");
      connection_.read_line();  // It has no key.
      take(bulk());
      header(':');
    }
  }

 private:
  std::size_t next_ = 0;
};

class RedisLog final : public Log {
 public:
  using Log::Log;

  void send(const std::string& body) override { command({"XADD", name_, "*", "b", body}); }
  void confirm() override { bulk(); }

  void read(std::size_t count, const Take& take) override {
    command({"XRANGE", name_, next_, "+", "COUNT", std::to_string(count)});
    if (header('*') != count) fail("records are missing");
    for (; count > 0; --count) {
      header('*');
      next_ = bulk();
      header('*');
      bulk();
      take(bulk());
    }
    next_.insert(0, "(");
  }

 private:
  std::string next_ = "-";
};

class NatsLog final : public Log {
 public:
  NatsLog(std::uint16_t port, std::string name, std::uint32_t client)
      : Log(port, std::move(name)), inbox_("_INBOX." + std::to_string(client)) {
    connection_.write(R"(CONNECT {"verbose":false,"headers":true,"no_responders":true})", "\r\n");
    connection_.write("SUB ", inbox_, " 1\r\n");
  }

  void create() override {
    publish("$JS.API.STREAM.CREATE." + name_, R"({"storage":"file","name":")" + name_ + R"("})");
    confirm();
  }

  void send(const std::string& body) override { publish(name_, body); }

  void confirm() override {
    const std::string answer = message();
    if (answer.find(R"("error")") != std::string::npos) fail_on_reply(answer);
  }

  void read(std::size_t count, const Take& take) override {
    if (!std::exchange(has_consumer_, true)) {
      publish("$JS.API.CONSUMER.DURABLE.CREATE." + name_ + ".reader",
              R"({"stream_name":")" + name_ +
                  R"(","config":{"durable_name":"reader","ack_policy":"none"}})");
      confirm();
    }
    publish("$JS.API.CONSUMER.MSG.NEXT." + name_ + ".reader", std::to_string(count));
    for (; count > 0; --count) take(message());
  }

 private:
  void publish(const std::string& subject, const std::string& body) {
    connection_.write("PUB ", subject, " ", inbox_, " ", std::to_string(body.size()), "\r\n", body,
                      "\r\n");
  }

  std::string message() {
    for (;;) {
      const std::string line = connection_.read_line();
      if (line.starts_with("MSG "))
        return connection_.read_block(
            parse_number(std::string_view{line}.substr(line.rfind(' ') + 1)));
      if (line == "PING") connection_.write("PONG\r\n");
      if (line.starts_with("-ERR") || line.starts_with("HMSG ")) fail_on_reply(line);
    }
  }

  const std::string inbox_;
  bool has_consumer_ = false;
};

using Connect = std::function<std::unique_ptr<Log>(std::uint32_t client)>;

void produce(Log& log, std::uint32_t producer, std::size_t records) {
  for (std::uint32_t sequence = 0; sequence < records;) {
    const std::size_t count = std::min(window, records - sequence);
    for (std::size_t n = 0; n < count; ++n)
      log.send(make_body({producer, sequence++, 0}, body_bytes));
    for (std::size_t n = 0; n < count; ++n) log.confirm();
  }
}

void append_records(const Connect& connect, std::size_t records) {
  connect(producers)->create();
  std::vector<std::jthread> threads;
  for (std::uint32_t producer = 0; producer < producers; ++producer) {
    threads.emplace_back([&connect, producer, records] {
      produce(*connect(producer), producer, (records + producer) / producers);
    });
  }
}

void read_records(Log& log, std::size_t records) {
  // To check every byte of every body would take longer than the servers do.
  constexpr std::uint32_t sample = 64;
  std::array<std::uint32_t, producers> expected{};
  const Take check = [&](const std::string& body) {
    Stamp stamp{};
    if (body.size() != body_bytes) fail("a record is damaged");
    std::memcpy(&stamp, body.data(), sizeof stamp);
    if (stamp.producer >= producers || stamp.sequence != expected.at(stamp.producer)++)
      fail("a record is out of order");
    if (stamp.sequence % sample == 0 && !check_body(body, body_bytes)) fail("a record is damaged");
  };
  for (std::size_t done = 0; done < records; done += page)
    log.read(std::min(page, records - done), check);
}

int run(const std::vector<std::string>& words) {
  if (words.size() != 5) fail("usage: muster-log muster|redis|nats PORT append|read LOG RECORDS");
  const auto port = static_cast<std::uint16_t>(parse_number(words[1]));
  const std::size_t records = parse_number(words[4]);
  const Connect connect = [&](std::uint32_t client) -> std::unique_ptr<Log> {
    if (words[0] == "muster") return std::make_unique<MusterLog>(port, words[3]);
    if (words[0] == "redis") return std::make_unique<RedisLog>(port, words[3]);
    if (words[0] == "nats") return std::make_unique<NatsLog>(port, words[3], client);
    fail("there is no system '" + words[0] + "'");
  };
  const Clock::time_point began = Clock::now();
  words[2] == "append" ? append_records(connect, records) : read_records(*connect(0), records);
  const std::chrono::duration<double> took = Clock::now() - began;
  std::printf("%.0f\n", static_cast<double>(records) / took.count());
  return 0;
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) { return muster::bench::run({argv + 1, argv + argc}); }
