#include "client/hedge.hpp"

#include <algorithm>
#include <cstdlib>

namespace muster::client {
namespace {

/// The commands that open a connection, sent one at a time. Without TLS a PING comes first, so that
/// a user who forgot --tls-ca is refused before the token goes out in plain text. The token goes in
/// a HELLO, since AUTH would fail on a node that has no tokens.
std::vector<Words> greetings_for(const Connection& connection) {
  const char* token = std::getenv("MUSTER_TOKEN");
  const Words ping{"PING"};
  if (token == nullptr || *token == '\0') return {ping};
  const Words sign_in{"HELLO", "2", "AUTH", "default", token};
  if (connection.is_encrypted()) return {sign_in};
  return {ping, sign_in};
}

/// HEARTBEAT has its errors in a list, so of a list this is the first item.
const RespValue& first_part(const RespValue& reply) {
  return reply.items.empty() ? reply : reply.items.front();
}

constexpr Millis longest_greeting{5'000};

class Hedge {
 public:
  /// With no `words`, the answer to the greeting wins.
  Hedge(const Words& words, Millis patience, Millis wait, std::span<const Endpoint> excluded = {})
      : words_(words), patience_(patience), wait_(wait), excluded_(excluded) {}

  /// Gives nothing if every address is excluded.
  std::optional<RespValue> run(std::optional<Connection>& connection,
                               const std::vector<Address>& servers) {
    if (connection) resume(*std::exchange(connection, std::nullopt));
    for (const Address& server : by_last_failure(servers)) {
      Endpoint endpoint{server, tls::is_ip_address(server.host) ? server.host : ""};
      if (is_new(endpoint)) targets_.push_back({std::move(endpoint)});
    }
    while (!targets_.empty()) {
      start_next();
      if (std::ranges::none_of(targets_, is_running)) throw Disconnected{causes()};
      const std::vector<pollfd> sockets = await_any();
      for (std::size_t i = 0; i < targets_.size(); ++i) {
        if (targets_[i].lookup && sockets[i].revents != 0) {
          expand(i);
          break;  // The targets have moved.
        }
        if (auto answer = advance(targets_[i], sockets[i].revents)) {
          note_overtaken(i);
          connection = std::move(targets_[i].connection);
          return answer;
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// An address, or a name that has not been looked up yet.
  struct Target {
    Endpoint endpoint;
    std::optional<Lookup> lookup;
    std::optional<Connection> connection;
    std::vector<Words> greetings;  ///< Those that are not yet answered.
    Clock::time_point moved;       ///< When a byte last went either way.
    std::string cause;             ///< Why it is out.
  };

  static bool is_running(const Target& target) { return target.connection || target.lookup; }
  static bool is_untried(const Target& target) {
    return !is_running(target) && target.cause.empty();
  }

  [[nodiscard]] bool is_new(const Endpoint& endpoint) const {
    return std::ranges::count(excluded_, endpoint) == 0 &&
           std::ranges::count(targets_, endpoint, &Target::endpoint) == 0;
  }

  void resume(Connection connection) {
    Target& target = targets_.emplace_back(Target{connection.endpoint()});
    target.connection.emplace(std::move(connection)).send(words_);
    note_movement(target);
  }

  /// Replaces a name that has been looked up by its addresses.
  void expand(std::size_t index) try {
    std::vector<Endpoint> endpoints = targets_[index].lookup->take();
    auto place = targets_.erase(targets_.begin() + static_cast<std::ptrdiff_t>(index));
    for (Endpoint& endpoint : endpoints) {
      if (is_new(endpoint)) place = std::next(targets_.insert(place, Target{std::move(endpoint)}));
    }
    next_start_ = Clock::now();
  } catch (const std::runtime_error& failure) {
    drop_name(targets_[index], failure);
  }

  /// The silent servers before the winner count as failed, so that nobody waits for them again.
  void note_overtaken(std::size_t winner) const {
    for (const Target& target : std::span{targets_}.first(winner)) {
      if (is_running(target)) note_failure(target.endpoint);
    }
  }

  /// Starts the next server, if that is due. Once all have been tried and one is still silent,
  /// those that failed are tried again for a few seconds: they may have been in an election.
  void start_next() {
    while (Clock::now() >= next_start_) {
      auto target = std::ranges::find_if(targets_, is_untried);
      if (target == targets_.end()) {
        next_start_ = Clock::now() + head_start;
        if (Clock::now() > last_retry_ || std::ranges::none_of(targets_, is_running)) return;
        for (Target& each : targets_) {
          if (!is_running(each)) start(each);
        }
        return;
      }
      start(*target);
    }
  }

  void start(Target& target) try {
    if (target.endpoint.ip.empty()) {
      target.lookup.emplace(target.endpoint.server);
    } else {
      target.greetings = greetings_for(target.connection.emplace(target.endpoint));
      target.connection->send(target.greetings.front());
    }
    note_movement(target);
  } catch (const Disconnected& failure) {
    drop(target, failure);
  } catch (const std::runtime_error& failure) {
    drop_name(target, failure);
  }

  /// A look-up has the resolver's own time limit.
  std::vector<pollfd> await_any() const {
    std::vector<pollfd> sockets;
    Clock::time_point until = next_start_;
    for (const Target& target : targets_) {
      if (target.connection) {
        sockets.push_back(target.connection->interest());
        until = std::min(until, target.moved + patience_of(target));
      } else {
        sockets.push_back({target.lookup ? target.lookup->descriptor() : -1, POLLIN});
      }
    }
    const Millis wait = std::max(std::chrono::ceil<Millis>(until - Clock::now()), Millis{0});
    poll(sockets.data(), sockets.size(), static_cast<int>(wait.count()));
    return sockets;
  }

  /// Returns the winning answer, if this target has it.
  std::optional<RespValue> advance(Target& target, int events) try {
    if (!target.connection) return std::nullopt;
    Connection& connection = *target.connection;
    if (events != 0) {
      connection.transfer(events);
      note_movement(target);
    } else if (Clock::now() >= target.moved + patience_of(target)) {
      connection.fail("no answer within " + runtime::format_duration(patience_of(target)));
    }
    std::optional<RespValue> answer = connection.take_reply();
    if (!answer) return std::nullopt;
    if (target.greetings.empty()) {
      const RespValue& first = first_part(*answer);
      if (first.kind == RespValue::Kind::error && is_outage(error_of(first).code))
        connection.fail(first.bytes);
      return answer;
    }
    target.greetings.erase(target.greetings.begin());
    const bool token_follows = !target.greetings.empty();
    const bool token_is_due = token_follows && answer->bytes.starts_with("NOAUTH");
    if (answer->kind == RespValue::Kind::error && !token_is_due) connection.fail(answer->bytes);
    if (!token_follows && words_.empty()) return answer;
    connection.send(token_follows ? target.greetings.front() : words_);
    return std::nullopt;
  } catch (const Disconnected& failure) {
    drop(target, failure);
    return std::nullopt;
  }

  /// While the bytes of a large command or reply are moving, no other server is asked.
  void note_movement(Target& target) {
    target.moved = Clock::now();
    next_start_ = target.moved + head_start +
                  (target.connection && target.greetings.empty() ? wait_ : Millis{0});
  }

  void drop(Target& target, const Disconnected& failure) {
    note_failure(target.endpoint);
    target.connection.reset();
    target.cause = failure.what();
    if (std::ranges::any_of(targets_, is_untried)) next_start_ = Clock::now();
  }

  void drop_name(Target& target, const std::runtime_error& failure) {
    target.lookup.reset();
    drop(target, Disconnected{to_string(target.endpoint) + ": " + failure.what()});
  }

  [[nodiscard]] Millis patience_of(const Target& target) const {
    return target.greetings.empty() ? wait_ + patience_ : std::min(patience_, longest_greeting);
  }

  [[nodiscard]] std::string causes() const {
    std::string text;
    for (const Target& target : targets_)
      text.append(text.empty() ? "" : "; ").append(target.cause);
    return text;
  }

  const Words& words_;
  Millis patience_;
  Millis wait_;
  std::span<const Endpoint> excluded_;
  std::vector<Target> targets_;
  Clock::time_point next_start_ = Clock::now();
  Clock::time_point last_retry_ = Clock::now() + longest_greeting - head_start;
};

}  // namespace

std::optional<Connection> connect_to_any(const std::vector<Address>& servers, Millis patience,
                                         std::span<const Endpoint> excluded) try {
  std::optional<Connection> connection;
  Hedge{{}, patience, {}, excluded}.run(connection, servers);
  return connection;
} catch (const Disconnected& failure) {
  throw Unreachable{std::string{"cannot connect to "} + failure.what()};
}

RespValue ask_any(std::optional<Connection>& connection, const std::vector<Address>& servers,
                  const Words& words, Millis patience, Millis wait) {
  return Hedge{words, patience, wait}.run(connection, servers).value();
}

}  // namespace muster::client
