// What needs a gateway with options of its own. The rest is in tests/system/, against the program.

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <poll.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>

#include "actors/node/node.hpp"
#include "gateways/resp/session.hpp"
#include "gateways/server/gateway.hpp"

namespace muster::gateway {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Socket {
 public:
  Socket() = default;
  Socket(const Socket&) = delete;
  ~Socket() { close(socket_); }

  [[nodiscard]] bool connect(std::uint16_t port) const {
    const sockaddr_in to{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    return ::connect(socket_, reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0;
  }

  /// Returns false if the server closed the connection first.
  [[nodiscard]] bool send(const std::string& bytes) const {
    return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }

  [[nodiscard]] std::string ping() const {
    std::array<char, 100> reply{};
    pollfd readable{socket_, POLLIN};
    if (!send("PING\n") || poll(&readable, 1, 60'000) != 1) return "nothing";
    recv(socket_, reply.data(), reply.size() - 1, 0);
    return reply.data();
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

TEST(Listener, OpensItsPortOnlyWhenToldTo) {
  Listener listener{"localhost", 0};
  EXPECT_FALSE(Socket{}.connect(listener.port()));
  listener.listen();
  EXPECT_TRUE(Socket{}.connect(listener.port()));
}

TEST(Listener, SaysThatAPortIsTaken) {
  const auto taken = ThrowsMessage<std::runtime_error>(HasSubstr("already in use"));
  Listener first{"127.0.0.1", 0};
  Listener overtaken{"127.0.0.1", first.port()};
  first.listen();
  EXPECT_THAT([&] { overtaken.listen(); }, taken);
  EXPECT_THAT([&] { Listener("127.0.0.1", first.port()); }, taken);
}

TEST(Listener, NamesABadAddress) {
  EXPECT_THAT([] { Listener("no\naddress", 0); },
              ThrowsMessage<std::runtime_error>(HasSubstr("'no\\naddress'")));
}

TEST(Server, DropsAClientThatNeverReadsAndNoOther) {
  const auto log = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(100);
  spdlog::default_logger()->sinks() = {log};
  actors::Node node{{}};
  Listener listener{"127.0.0.1", 0};
  const std::uint16_t port = listener.port();
  serve(node, std::move(listener), resp::wire_protocol(), {.send_timeout = 200ms});

  const Socket deaf;
  const Socket idle;
  ASSERT_TRUE(deaf.connect(port) && idle.connect(port));
  const std::string echo = "ECHO " + std::string(60'000, 'x') + '\n';
  int sent = 0;
  while (sent < 5'000 && deaf.send(echo)) ++sent;

  EXPECT_LT(sent, 5'000);
  EXPECT_THAT(log->last_formatted(), Contains(HasSubstr("has not read its replies for 200ms")));
  EXPECT_EQ(idle.ping(), "+PONG\r\n");
}

}  // namespace
}  // namespace muster::gateway
