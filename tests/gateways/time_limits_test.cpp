// How long a client may dawdle, and how often it may guess, on a clock that the test moves.

#include <gmock/gmock.h>

#include "gateways/http/api.hpp"
#include "gateways/resp/session.hpp"
#include "gateways/server/limits.hpp"
#include "gateways/web/session.hpp"

namespace muster::gateway {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

class TimeLimits : public testing::Test {
 protected:
  struct NoBroker : actors::Broker {
    void submit(std::vector<actors::Call> /*calls*/) override {}
    void stop_waiting(actors::CallId /*call*/) override {}
  };

  TimeLimits() { keyring->replace(std::vector<Token>{{"right"}}); }

  void connect(const WireProtocol& wire, const std::string& peer = "10.0.0.1:1") {
    session = wire.open({.peer = peer}, host, dispatcher);
  }

  std::string say(const std::string& bytes) {
    session->receive(bytes);
    return answers();
  }

  /// As the event loop, it calls the session only when that has asked for it.
  std::string wait(std::chrono::seconds duration) {
    now += duration;
    return session->alarm() && *session->alarm() <= now ? answers() : "";
  }

  std::string answers() {
    for (std::string all;; session->sent(session->output().size())) {
      session->advance();
      if (session->output().empty()) return all;
      all += session->output();
    }
  }

  std::string sign_in(const std::string& peer, const std::string& token) {
    connect(resp::wire_protocol(), peer);
    return say("AUTH " + token + "\r\n");
  }

  void use_up_guesses(const std::string& peer) {
    for (int i = 0; i < Guesses::burst; ++i)
      ASSERT_THAT(sign_in(peer, std::to_string(i)), StartsWith("-NOAUTH"));
  }

  const std::string upload =
      "POST /v1/none HTTP/1.1\r\nAuthorization: Bearer right\r\nContent-Length: 99\r\n\r\n";
  Guesses::Time now{24h};
  std::shared_ptr<Keyring> keyring = std::make_shared<Keyring>();
  Host host{.keyring = keyring, .now = [this] { return now; }};
  Dispatcher dispatcher{std::make_shared<NoBroker>(), [] {}, host.buffers};
  std::unique_ptr<Session> session;
};

TEST_F(TimeLimits, ARespClientMustSignInSoon) {
  connect(resp::wire_protocol());
  EXPECT_EQ(wait(9s), "");
  EXPECT_THAT(say("PING\r\n"), StartsWith("-NOAUTH"));
  EXPECT_FALSE(session->finished());
  EXPECT_THAT(wait(1s), StartsWith("-NOAUTH"));
  EXPECT_TRUE(session->finished());

  connect(resp::wire_protocol());
  for (std::size_t i = 0; i <= limits::anonymous_commands; ++i) say("PING\r\n");
  EXPECT_TRUE(session->finished());
}

TEST_F(TimeLimits, ARespClientThatHasSignedInOrNeedNotMayIdle) {
  sign_in("10.0.0.1:1", "right");
  EXPECT_EQ(wait(24h) + say("PING\r\n"), "+PONG\r\n");
  host.keyring = nullptr;
  connect(resp::wire_protocol());
  EXPECT_EQ(wait(24h) + say("PING\r\n"), "+PONG\r\n");
}

TEST_F(TimeLimits, AnHttpConnectionMayIdleForAWhileAfterEachResponse) {
  connect(web::wire_protocol({http::open_exchange}));
  wait(74s);
  EXPECT_THAT(say("GET /healthz HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  wait(74s);
  EXPECT_FALSE(session->finished());
  EXPECT_EQ(wait(1s), "");
  EXPECT_TRUE(session->finished());
}

TEST_F(TimeLimits, AnHttpBodyMayNotPause) {
  connect(web::wire_protocol({http::open_exchange}));
  say(upload);
  wait(29s);
  say("x");
  EXPECT_EQ(wait(29s), "");
  EXPECT_THAT(wait(1s), StartsWith("HTTP/1.1 408"));
  EXPECT_TRUE(session->finished());
}

TEST_F(TimeLimits, AnHttpBodyMayNotTrickleForEver) {
  connect(web::wire_protocol({http::open_exchange}));
  say(upload);
  for (int i = 0; i < 29; ++i) {
    EXPECT_EQ(wait(20s), "");
    EXPECT_EQ(say("x"), "");
  }
  EXPECT_THAT(wait(20s), StartsWith("HTTP/1.1 408"));
}

TEST_F(TimeLimits, AnAddressThatGuessesLearnsNothingUntilItHasWaited) {
  use_up_guesses("10.0.0.1:1");
  EXPECT_THAT(sign_in("10.0.0.1:2", "right"), StartsWith("-UNAVAILABLE too many wrong tokens"));
  EXPECT_EQ(sign_in("10.0.0.1:2", "right"), sign_in("10.0.0.1:2", "wrong"));
  connect(web::wire_protocol({http::open_exchange}));
  EXPECT_THAT(say("GET /healthz HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(say(upload), StartsWith("HTTP/1.1 429"));
  EXPECT_EQ(sign_in("10.0.0.2:1", "right"), "+OK\r\n");

  now += 1s;
  EXPECT_EQ(sign_in("10.0.0.1:3", "right"), "+OK\r\n");
  connect(web::wire_protocol({http::open_exchange}));
  EXPECT_THAT(say("GET /v1/x HTTP/1.1\r\nAuthorization: Bearer x\r\n\r\n"), HasSubstr(" 401 "));
  EXPECT_THAT(sign_in("10.0.0.1:3", "right"), StartsWith("-UNAVAILABLE"));
}

TEST_F(TimeLimits, AnIpv6NetworkCountsAsOneAddress) {
  use_up_guesses("[fd00::1]:1");
  use_up_guesses("[::ffff:10.0.0.1]:1");
  EXPECT_THAT(sign_in("[fd00::2]:1", "right"), StartsWith("-UNAVAILABLE"));
  EXPECT_EQ(sign_in("[fd00:0:0:1::1]:1", "right"), "+OK\r\n");
  EXPECT_EQ(sign_in("[::ffff:10.0.0.2]:1", "right"), "+OK\r\n");
}

TEST_F(TimeLimits, AClientWithAnOldTokenLocksNobodyOut) {
  for (int i = 0; i < 2 * Guesses::burst; ++i) sign_in("10.0.0.1:1", "old");
  EXPECT_EQ(sign_in("10.0.0.1:1", "right"), "+OK\r\n");
}

TEST_F(TimeLimits, ManyAddressesDoNotMakeItForgetAGuesser) {
  use_up_guesses("10.0.0.1:1");
  for (std::size_t i = 0; i <= Guesses::max_sources; ++i)
    keyring->guesses().note_wrong(std::to_string(i) + ":1", "x", now);
  EXPECT_THAT(sign_in("10.0.0.1:1", "right"), StartsWith("-UNAVAILABLE"));
}

}  // namespace
}  // namespace muster::gateway
