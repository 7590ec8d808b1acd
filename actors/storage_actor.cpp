#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <map>

#include "actors/children.hpp"
#include "actors/halt.hpp"
#include "actors/messages.hpp"
#include "actors/relay_actor.hpp"
#include "runtime/storage/space.hpp"

namespace muster::actors {
namespace {

class StorageActor : public RelayActor {
 public:
  StorageActor(caf::actor_config& config, Premises* premises)
      : RelayActor(config, premises->relay),
        premises_(*premises),
        logs_(premises->storage->logs()) {}

  caf::behavior make_behavior() override {
    return with_settling(
        [this](runtime::LogWrite& write) {
          latest_serials_[sender()] = write.serial;
          writes_.push_back(std::move(write));
          settle_soon();
        },
        [this](DrainAtom) {
          settle();
          send(sender(), DrainAtom::value);
        });
  }

 private:
  void settle() override {
    if (writes_.empty()) return;
    try {
      logs_.write(std::exchange(writes_, {}));
    } catch (const runtime::StorageFault& fault) {
      halt(premises_, fault);
    } catch (const std::exception& error) {
      // A successor could not tell how far the write had come.
      halt(premises_, runtime::StorageFault{std::string{"cannot write the log: "} + error.what()});
    }
    const bool low_on_space = logs_.low_on_space();
    if (std::exchange(low_on_space_, low_on_space) != low_on_space) {
      spdlog::warn(low_on_space ? "the disk is nearly full: new jobs are refused"
                                : "the disk has room again");
    }
    for (const auto& [replica, serial] : std::exchange(latest_serials_, {})) {
      send(replica, Synced{serial, low_on_space});
    }
    if (!has_reserve_ && !low_on_space)
      has_reserve_ = runtime::keep_reserve(premises_.folder->path());
  }

  caf::actor sender() { return caf::actor_cast<caf::actor>(current_sender()); }

  const Premises& premises_;
  runtime::LogStore& logs_;
  std::vector<runtime::LogWrite> writes_;
  std::map<caf::actor, std::uint64_t> latest_serials_;
  bool low_on_space_ = false;
  bool has_reserve_ = !premises_.folder;
};

}  // namespace

supervisors::ChildSpec storage_child(Premises& premises) {
  const auto start = [&premises](const supervisors::ChildContext& child) {
    auto actor = child.system.spawn<StorageActor>(&premises);
    premises.switchboard.connect_storage(actor);
    child.ready();
    return actor;
  };
  return supervisors::worker("storage", start, never_abandoned);
}

}  // namespace muster::actors
