// Muster's two APIs on its HTTP port. The driver shares the machine with the node, so it finds what
// it needs in a reply without parsing all of it.

#include <algorithm>
#include <charconv>
#include <string_view>

#include "bench/lifecycle/client.hpp"
#include "bench/lifecycle/connection.hpp"
#include "bench/lifecycle/number.hpp"
#include "cli/load/body.hpp"

namespace muster::bench {
namespace {

/// The body as text that needs no escape in JSON, which its stamp in hex makes 16 bytes longer.
std::string as_text(std::string_view body) {
  std::string text;
  for (const unsigned char byte : body.substr(0, sizeof(load::Stamp)))
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  text += body.substr(sizeof(load::Stamp));
  std::ranges::replace(text, '\\', '~');
  return text;
}

std::string from_text(std::string_view text) {
  if (text.size() < 2 * sizeof(load::Stamp)) fail("a body has come back short");
  std::string body{text.substr(sizeof(load::Stamp))};
  std::ranges::replace(body, '~', '\\');
  for (std::size_t i = 0; i < sizeof(load::Stamp); ++i) {
    unsigned char byte = 0;
    std::from_chars(&text[2 * i], &text[2 * i] + 2, byte, 16);
    body[i] = static_cast<char>(byte);
  }
  return body;
}

/// The text after each `opening`, up to the next quote.
std::vector<std::string_view> strings_after(std::string_view opening, std::string_view json) {
  std::vector<std::string_view> found;
  for (std::size_t at = 0; (at = json.find(opening, at)) != std::string_view::npos;) {
    const std::size_t start = at + opening.size();
    at = json.find('"', start);
    found.push_back(json.substr(start, at - start));
  }
  return found;
}

/// A JSON list, of what `append(json, item, index)` writes for each item.
std::string list_of(const auto& items, const auto& append) {
  std::string json = "[";
  for (std::size_t index = 0; index < items.size(); ++index)
    append(json += index == 0 ? "" : ",", items[index], std::to_string(index));
  return json + ']';
}

class HttpClient : public Client {
 public:
  explicit HttpClient(const ClientOptions& options)
      : queue_(options.queue), window_(std::to_string(options.window)), connection_(options.port) {}

 protected:
  /// `header` ends with its line.
  std::string post(std::string_view path, std::string_view body, std::string_view header = {}) {
    connection_.write("POST ", path, " HTTP/1.1\r\nHost: 127.0.0.1\r\n", header,
                      "Content-Length: ", std::to_string(body.size()), "\r\n\r\n", body);
    constexpr std::string_view length_header = "Content-Length: ";
    const std::string status = connection_.read_line();
    std::size_t length = 0;
    for (std::string line; !(line = connection_.read_line()).empty();) {
      if (line.starts_with(length_header)) length = parse_number(line.substr(length_header.size()));
    }
    std::string reply = connection_.read_bytes(length);
    if (!status.starts_with("HTTP/1.1 20")) fail_on_reply(status + ' ' + reply);
    return reply;
  }

  static void require_each(std::string_view opening, const std::string& reply, std::size_t count) {
    if (strings_after(opening, reply).size() != count) fail_on_reply(reply);
  }

  static std::vector<Job> jobs_in(const std::string& reply, std::string_view id,
                                  std::string_view body) {
    const auto ids = strings_after(id, reply);
    const auto bodies = strings_after(body, reply);
    if (ids.size() != bodies.size()) fail_on_reply(reply);
    std::vector<Job> jobs;
    jobs.reserve(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i)
      jobs.push_back({std::string{ids[i]}, from_text(bodies[i])});
    return jobs;
  }

  const std::string queue_;
  const std::string window_;

 private:
  Connection connection_;
};

class JsonApi final : public HttpClient {
 public:
  using HttpClient::HttpClient;

  void add(const std::vector<std::string>& bodies) override {
    const std::string jobs = list_of(bodies, [this](std::string& json, const auto& body, auto&&) {
      json.append(R"({"queue":")").append(queue_).append(R"(","body":")");
      json.append(as_text(body)).append(R"("})");
    });
    require_each("\"D-", post("/v1/jobs", R"({"jobs":)" + jobs + '}'), bodies.size());
  }

  std::vector<Job> fetch() override {
    const std::string request =
        R"({"queues":[")" + queue_ + R"("],"timeout":250,"count":)" + window_ + '}';
    return jobs_in(post("/v1/leases", request), R"("lease":")", R"("body":")");
  }

  void acknowledge(const std::vector<Job>& jobs) override {
    const std::string ids = list_of(jobs, [](std::string& json, const Job& job, auto&&) {
      json.append("\"").append(job.id).append("\"");
    });
    const std::string reply = post("/v1/jobs/ack", R"({"ids":)" + ids + '}');
    if (reply != R"({"count":)" + std::to_string(jobs.size()) + "}\n") fail_on_reply(reply);
  }
};

class SqsApi final : public HttpClient {
 public:
  using HttpClient::HttpClient;

  void create_queue() override { call("CreateQueue", R"("QueueName":")" + queue_ + '"'); }

  void add(const std::vector<std::string>& bodies) override {
    run_batch("SendMessageBatch", "MessageBody", bodies, as_text, R"("MessageId":")");
  }

  std::vector<Job> fetch() override {
    const std::string reply =
        call("ReceiveMessage", R"("WaitTimeSeconds":1,"MaxNumberOfMessages":)" + window_);
    return jobs_in(reply, R"("ReceiptHandle":")", R"("Body":")");
  }

  void acknowledge(const std::vector<Job>& jobs) override {
    run_batch(
        "DeleteMessageBatch", "ReceiptHandle", jobs, [](const Job& job) { return job.id; },
        R"({"Id":")");
  }

 private:
  std::string call(const std::string& action, const std::string& members) {
    return post("/", R"({"QueueUrl":")" + queue_ + R"(",)" + members + '}',
                "X-Amz-Target: AmazonSQS." + action + "\r\n");
  }

  /// `success` is in the reply once for each entry that has succeeded.
  void run_batch(const char* action, const char* field, const auto& items, const auto& text_of,
                 std::string_view success) {
    const std::string entries =
        list_of(items, [&](std::string& json, const auto& item, const std::string& index) {
          json.append(R"({"Id":")").append(index).append(R"(",")").append(field);
          json.append(R"(":")").append(text_of(item)).append(R"("})");
        });
    require_each(success, call(action, R"("Entries":)" + entries), items.size());
  }
};

}  // namespace

std::unique_ptr<Client> connect_http(const ClientOptions& options) {
  return std::make_unique<JsonApi>(options);
}

std::unique_ptr<Client> connect_sqs(const ClientOptions& options) {
  return std::make_unique<SqsApi>(options);
}

}  // namespace muster::bench
