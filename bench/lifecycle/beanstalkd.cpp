#include <string_view>

#include "bench/lifecycle/client.hpp"
#include "bench/lifecycle/connection.hpp"
#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

class Beanstalkd final : public Client {
 public:
  explicit Beanstalkd(const ClientOptions& options)
      : window_(options.window), connection_(options.port) {
    connection_.write("use ", options.queue, "\r\nwatch ", options.queue, "\r\nignore default\r\n");
    expect("USING", 1);
    expect("WATCHING", 2);
  }

  void add(const std::vector<std::string>& bodies) override {
    for (const auto& body : bodies) {
      connection_.write("put 0 0 300 ", std::to_string(body.size()), "\r\n", body, "\r\n");
    }
    expect("INSERTED", bodies.size());
  }

  // There is no command for a batch: pipeline the requests, and let only the first one wait.
  std::vector<Job> fetch() override {
    for (std::size_t i = 0; i < window_; ++i) {
      connection_.write("reserve-with-timeout ", i == 0 ? "1" : "0", "\r\n");
    }
    constexpr std::string_view reserved = "RESERVED ";
    std::vector<Job> jobs;
    for (std::size_t i = 0; i < window_; ++i) {
      const auto line = connection_.read_line();  // RESERVED id size
      if (line == "TIMED_OUT") continue;
      if (!line.starts_with(reserved)) fail_on_reply(line);
      const auto gap = line.rfind(' ');
      jobs.push_back({line.substr(reserved.size(), gap - reserved.size()),
                      connection_.read_block(parse_number(line.substr(gap + 1)))});
    }
    return jobs;
  }

  void acknowledge(const std::vector<Job>& jobs) override {
    for (const auto& job : jobs) connection_.write("delete ", job.id, "\r\n");
    expect("DELETED", jobs.size());
  }

 private:
  void expect(std::string_view word, std::size_t times) {
    for (; times > 0; --times) {
      if (const auto line = connection_.read_line(); !line.starts_with(word)) fail_on_reply(line);
    }
  }

  const std::size_t window_;
  Connection connection_;
};

}  // namespace

std::unique_ptr<Client> connect_beanstalkd(const ClientOptions& options) {
  return std::make_unique<Beanstalkd>(options);
}

}  // namespace muster::bench
