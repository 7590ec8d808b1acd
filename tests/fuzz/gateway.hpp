#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gateways/server/session.hpp"
#include "tests/runtime/rig.hpp"

namespace muster::fuzz {

/// A gateway with no socket, in front of a real router and two shards on a virtual clock.
class Gateway {
 public:
  explicit Gateway(gateway::WireProtocol dialect);
  ~Gateway();

  /// Takes the next line of a script that is for the gateway. In it, `@N` becomes the Nth latest
  /// token that has been sent, and `#N` the Nth latest id. A line such as `+5s` lets time pass.
  std::string next_line(std::string_view& script);

  void reconnect();
  [[nodiscard]] bool connected() const { return !session_->finished(); }
  /// Returns what is sent in reply. A wait is cut short after a virtual second.
  std::string exchange(std::string_view bytes);

  /// Throws unless the shards are in order.
  void audit();

 private:
  class Broker;

  bool turn(std::string& output);
  void note_ids(std::string_view output);

  runtime::test::Rig rig_{2};
  gateway::WireProtocol dialect_;
  gateway::Host host_;
  std::shared_ptr<Broker> broker_;
  gateway::Dispatcher dispatcher_;
  std::unique_ptr<gateway::Session> session_;
  std::uint64_t last_client_ = 0;
  std::vector<std::string> ids_;
  std::vector<std::string> tokens_;
};

}  // namespace muster::fuzz
