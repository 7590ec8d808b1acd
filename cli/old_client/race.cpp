#include "cli/old_client/race.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace muster::cli {
namespace {

/// What is said before any command, each after the answer to the last. Without TLS a PING comes
/// before the token, so that one who has forgotten --tls-ca is refused without having shown it.
/// Unlike AUTH, HELLO lets a token pass on a node that asks for none.
std::vector<Words> greetings_for(const Connection& connection) {
  const char* token = std::getenv("MUSTER_TOKEN");
  const Words ping{"PING"};
  if (token == nullptr || *token == '\0') return {ping};
  const Words sign_in{"HELLO", "2", "AUTH", "default", token};
  if (connection.is_encrypted()) return {sign_in};
  return {ping, sign_in};
}

using runtime::Millis;
using Steady = std::chrono::steady_clock;

constexpr Millis head_start{1'000};

class Race {
 public:
  /// With no `words`, the answer to the greeting wins.
  Race(std::span<const Address> servers, const Words& words, Millis patience,
       std::span<const Endpoint> barred = {})
      : words_(words), patience_(patience), barred_(barred) {
    for (const Address& server : servers) {
      Endpoint endpoint{server, tls::is_ip_address(server.host) ? server.host : ""};
      if (is_new(endpoint)) lanes_.push_back({std::move(endpoint)});
    }
  }

  /// Gives nothing if every address is barred.
  std::optional<Answer> run(std::optional<Connection>& connection) {
    if (connection) resume(*std::exchange(connection, std::nullopt));
    while (!lanes_.empty()) {
      start_next();
      if (std::ranges::none_of(lanes_, is_running)) throw Disconnected{causes()};
      const std::vector<pollfd> sockets = await_any();
      for (std::size_t i = 0; i < lanes_.size(); ++i) {
        if (lanes_[i].lookup && sockets[i].revents != 0) {
          expand(i);
          break;  // The lanes have moved.
        }
        if (auto answer = advance(lanes_[i], sockets[i].revents)) {
          note_overtaken(i);
          connection = std::move(lanes_[i].connection);
          return answer;
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// An address, or a name whose addresses take its place once its turn has come.
  struct Lane {
    Endpoint endpoint;
    std::optional<Lookup> lookup;
    std::optional<Connection> connection;
    std::vector<Words> greetings;  ///< Those that are not yet answered.
    Steady::time_point moved;      ///< When a byte last went either way.
    std::string cause;             ///< Why it is out.
  };

  static bool is_running(const Lane& lane) { return lane.connection || lane.lookup; }
  static bool is_untried(const Lane& lane) { return !is_running(lane) && lane.cause.empty(); }

  [[nodiscard]] bool is_new(const Endpoint& endpoint) const {
    return std::ranges::count(barred_, endpoint) == 0 &&
           std::ranges::count(lanes_, endpoint, &Lane::endpoint) == 0;
  }

  void resume(Connection connection) {
    const auto server_of = [](const Lane& lane) -> const Address& { return lane.endpoint.server; };
    std::rotate(lanes_.begin(), std::ranges::find(lanes_, connection.address(), server_of),
                lanes_.end());
    if (is_new(connection.endpoint())) lanes_.insert(lanes_.begin(), Lane{connection.endpoint()});
    Lane& lane = lanes_.front();
    lane.connection = std::move(connection);
    lane.connection->send(words_);
    note_movement(lane);
  }

  void expand(std::size_t index) try {
    std::vector<Endpoint> endpoints = lanes_[index].lookup->take();
    auto place = lanes_.erase(lanes_.begin() + static_cast<std::ptrdiff_t>(index));
    for (Endpoint& endpoint : endpoints) {
      if (is_new(endpoint)) place = std::next(lanes_.insert(place, Lane{std::move(endpoint)}));
    }
    next_start_ = Steady::now();
  } catch (const std::runtime_error& failure) {
    drop_name(lanes_[index], failure);
  }

  /// So that the next connection does not wait for the same silent addresses.
  void note_overtaken(std::size_t winner) const {
    for (const Lane& lane : std::span{lanes_}.first(winner)) {
      if (lane.connection) note_failure(lane.endpoint);
    }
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
    if (lane.endpoint.ip.empty()) {
      lane.lookup.emplace(lane.endpoint.server);
    } else {
      lane.greetings = greetings_for(lane.connection.emplace(lane.endpoint));
      lane.connection->send(lane.greetings.front());
    }
    note_movement(lane);
  } catch (const Disconnected& failure) {
    drop(lane, failure);
  } catch (const std::runtime_error& failure) {
    drop_name(lane, failure);
  }

  /// A look-up has the resolver's own time limit.
  std::vector<pollfd> await_any() const {
    std::vector<pollfd> sockets;
    Steady::time_point until = next_start_;
    for (const Lane& lane : lanes_) {
      if (lane.connection) {
        sockets.push_back(lane.connection->interest());
        until = std::min(until, lane.moved + patience_of(lane));
      } else {
        sockets.push_back({lane.lookup ? lane.lookup->descriptor() : -1, POLLIN});
      }
    }
    const Millis wait = std::max(std::chrono::ceil<Millis>(until - Steady::now()), Millis{0});
    poll(sockets.data(), sockets.size(), static_cast<int>(wait.count()));
    return sockets;
  }

  /// Returns the winning answer, if this lane has it.
  std::optional<Answer> advance(Lane& lane, int events) try {
    if (!lane.connection) return std::nullopt;
    Connection& connection = *lane.connection;
    if (events != 0) {
      connection.transfer(events);
      note_movement(lane);
    } else if (Steady::now() >= lane.moved + patience_of(lane)) {
      connection.fail("no answer within " + runtime::format_duration(patience_of(lane)));
    }
    std::optional<Answer> answer = connection.take_reply();
    if (!answer) return std::nullopt;
    if (lane.greetings.empty()) {
      if (is_outage(*answer)) connection.fail(first_part(*answer).bytes);
      return answer;
    }
    lane.greetings.erase(lane.greetings.begin());
    const bool token_follows = !lane.greetings.empty();
    if (answer->is_error() && !(token_follows && answer->code() == "NOAUTH"))
      connection.fail(answer->bytes);
    if (!token_follows && words_.empty()) return answer;
    connection.send(token_follows ? lane.greetings.front() : words_);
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

  void drop_name(Lane& lane, const std::runtime_error& failure) {
    lane.lookup.reset();
    drop(lane, Disconnected{to_string(lane.endpoint) + ": " + failure.what()});
  }

  [[nodiscard]] Millis patience_of(const Lane& lane) const {
    return lane.greetings.empty() ? patience_ : Connection::short_patience;
  }

  [[nodiscard]] std::string causes() const {
    std::string text;
    for (const Lane& lane : lanes_) text.append(text.empty() ? "" : "; ").append(lane.cause);
    return text;
  }

  const Words& words_;
  Millis patience_;
  std::span<const Endpoint> barred_;
  std::vector<Lane> lanes_;
  Steady::time_point next_start_ = Steady::now();
  Steady::time_point last_retry_ = Steady::now() + Connection::short_patience - head_start;
};

}  // namespace

Answer race(std::optional<Connection>& connection, std::span<const Address> servers,
            const Words& words, Millis patience) {
  return Race{servers, words, patience}.run(connection).value();
}

Connection connect_to_any(std::span<const Address> servers) {
  return connect_to_another(servers, {}).value();
}

std::optional<Connection> connect_to_another(std::span<const Address> servers,
                                             std::span<const Endpoint> refused) try {
  std::optional<Connection> connection;
  Race{servers, {}, Connection::short_patience, refused}.run(connection);
  return connection;
} catch (const Disconnected& failure) {
  throw Disconnected{std::string{"cannot connect to "} + failure.what()};
}

}  // namespace muster::cli
