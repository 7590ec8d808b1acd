#include "cli/race.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace muster::cli {
namespace {

/// Unlike AUTH, HELLO lets a token pass on a node that asks for none.
Words greeting() {
  const char* token = std::getenv("MUSTER_TOKEN");
  if (token == nullptr || *token == '\0') return {"PING"};
  return {"HELLO", "2", "AUTH", "default", token};
}

using runtime::Millis;
using Steady = std::chrono::steady_clock;

constexpr Millis head_start{1'000};

/// HEARTBEAT has its errors in a list.
const Answer& first_part(const Answer& answer) {
  return answer.items.empty() ? answer : answer.items.front();
}

class Race {
 public:
  /// With no `words`, the answer to the greeting wins.
  Race(std::span<const Address> servers, const Words& words, Millis patience)
      : words_(words), patience_(patience) {
    for (const Address& server : servers) lanes_.push_back({server});
  }

  Answer run(std::optional<Connection>& connection) {
    if (connection) resume(*std::exchange(connection, std::nullopt));
    for (;;) {
      start_next();
      if (std::ranges::none_of(lanes_, is_running)) throw Disconnected{causes()};
      const std::vector<pollfd> sockets = await_any();
      for (std::size_t i = 0; i < lanes_.size(); ++i) {
        if (auto answer = advance(lanes_[i], sockets[i].revents)) {
          connection = std::move(lanes_[i].connection);
          return std::move(*answer);
        }
      }
    }
  }

 private:
  struct Lane {
    Address server;
    std::optional<Connection> connection;
    bool greeted = false;
    Steady::time_point moved;  ///< When a byte last went either way.
    std::string cause;         ///< Why it is out.
  };

  static bool is_running(const Lane& lane) { return lane.connection.has_value(); }
  static bool is_untried(const Lane& lane) { return !lane.connection && lane.cause.empty(); }

  void resume(Connection connection) {
    std::rotate(lanes_.begin(), std::ranges::find(lanes_, connection.address(), &Lane::server),
                lanes_.end());
    Lane& lane = lanes_.front();
    lane.connection = std::move(connection);
    lane.connection->send(words_);
    lane.greeted = true;
    note_movement(lane);
  }

  /// While a silent server keeps the race open, those that are out get further turns: they may have
  /// been in an election.
  void start_next() {
    while (Steady::now() >= next_start_) {
      auto lane = std::ranges::find_if(lanes_, is_untried);
      if (lane == lanes_.end()) {
        next_start_ = Steady::now() + head_start;
        if (Steady::now() > last_retry_ || std::ranges::none_of(lanes_, is_running)) return;
        for (Lane& each : lanes_) {
          if (!is_running(each)) start(each);
        }
        return;
      }
      start(*lane);
    }
  }

  void start(Lane& lane) try {
    lane.connection.emplace(lane.server).send(greeting());
    lane.greeted = false;
    note_movement(lane);
  } catch (const Disconnected& failure) {
    drop(lane, failure);
  }

  std::vector<pollfd> await_any() const {
    std::vector<pollfd> sockets;
    Steady::time_point until = next_start_;
    for (const Lane& lane : lanes_) {
      sockets.push_back(is_running(lane) ? lane.connection->interest() : pollfd{-1});
      if (is_running(lane)) until = std::min(until, lane.moved + patience_of(lane));
    }
    const Millis wait = std::max(std::chrono::ceil<Millis>(until - Steady::now()), Millis{0});
    poll(sockets.data(), sockets.size(), static_cast<int>(wait.count()));
    return sockets;
  }

  /// Returns the winning answer, if this lane has it.
  std::optional<Answer> advance(Lane& lane, int events) try {
    if (!is_running(lane)) return std::nullopt;
    Connection& connection = *lane.connection;
    if (events != 0) {
      connection.transfer(events);
      note_movement(lane);
    } else if (Steady::now() >= lane.moved + patience_of(lane)) {
      connection.fail("no answer within " + runtime::format_duration(patience_of(lane)));
    }
    std::optional<Answer> answer = connection.take_reply();
    if (!answer) return std::nullopt;
    if (lane.greeted ? is_outage(*answer) : answer->is_error()) {
      connection.fail(first_part(*answer).bytes);
    }
    if (std::exchange(lane.greeted, true) || words_.empty()) return answer;
    connection.send(words_);
    return std::nullopt;
  } catch (const Disconnected& failure) {
    drop(lane, failure);
    return std::nullopt;
  }

  /// A large command or reply that is on its way is no reason to start another.
  void note_movement(Lane& lane) {
    lane.moved = Steady::now();
    next_start_ = lane.moved + head_start;
  }

  void drop(Lane& lane, const Disconnected& failure) {
    lane.connection.reset();
    lane.cause = failure.what();
    if (std::ranges::any_of(lanes_, is_untried)) next_start_ = Steady::now();
  }

  [[nodiscard]] Millis patience_of(const Lane& lane) const {
    return lane.greeted ? patience_ : Connection::short_patience;
  }

  [[nodiscard]] std::string causes() const {
    std::string text;
    for (const Lane& lane : lanes_) text.append(text.empty() ? "" : "; ").append(lane.cause);
    return text;
  }

  const Words& words_;
  Millis patience_;
  std::vector<Lane> lanes_;
  Steady::time_point next_start_ = Steady::now();
  Steady::time_point last_retry_ = Steady::now() + Connection::short_patience - head_start;
};

}  // namespace

Answer race(std::optional<Connection>& connection, std::span<const Address> servers,
            const Words& words, Millis patience) {
  return Race{servers, words, patience}.run(connection);
}

Connection connect_to_any(std::span<const Address> servers) try {
  std::optional<Connection> connection;
  race(connection, servers, {}, Connection::short_patience);
  return std::move(connection).value();
} catch (const Disconnected& failure) {
  throw Disconnected{std::string{"cannot connect to "} + failure.what()};
}

bool is_outage(const Answer& answer) {
  const std::string_view code = first_part(answer).code();
  return code == "UNAVAILABLE" || code == "UNKNOWN" || code == "LEAVING";
}

}  // namespace muster::cli
