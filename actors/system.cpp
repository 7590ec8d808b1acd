#include "actors/system.hpp"

#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>

#include "actors/buffered_log.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

/// CAF reads its ini file only when asked to parse, which this never is.
struct Config : caf::actor_system_config {
  explicit Config(Networking networking) {
    if (networking == Networking::on) load<caf::io::middleman>();
    // The default policy polls, which costs an idle node CPU and a busy one latency.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", 2);
    // Without a limit, an actor with a full mailbox would keep heartbeats from their turn.
    set("scheduler.max-throughput", 32);
    set("logger.file-name", "");
    set("logger.verbosity", caf::atom("quiet"));
  }
};

/// A system refers to its configuration for as long as it lives.
struct ConfiguredSystem {
  explicit ConfiguredSystem(Networking networking) : config(networking) {}

  Config config;
  caf::actor_system system{config};
};

}  // namespace

std::shared_ptr<caf::actor_system> make_actor_system(Networking networking) {
  buffer_stock_log();
  const auto both = std::make_shared<ConfiguredSystem>(networking);
  return {both, &both->system};
}

caf::actor_system& users_system() {
  static const auto* const system = new std::shared_ptr{make_actor_system()};
  return **system;
}

void log_event(const supervisors::Event& event) {
  using Type = supervisors::Event::Type;
  const std::string reason = runtime::printable(event.reason, 500);
  switch (event.type) {
    case Type::crashed: return spdlog::warn("{} crashed: {}", event.path, reason);
    case Type::start_failed: return spdlog::warn("{} could not start: {}", event.path, reason);
    case Type::restarted: return spdlog::info("{} restarted", event.path);
    case Type::gave_up: return spdlog::error("{} gave up: {}", event.path, reason);
    case Type::abandoned: return spdlog::error("{} was abandoned: {}", event.path, reason);
  }
}

}  // namespace muster::actors
