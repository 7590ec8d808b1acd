#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <map>

#include "actors/halt.hpp"
#include "actors/node/children.hpp"
#include "actors/node/messages.hpp"
#include "actors/threads/executor_actor.hpp"
#include "runtime/storage/folder/space.hpp"

namespace muster::actors {
namespace {

/// A write is copied whole in memory. More than this gains nothing by sharing a sync.
constexpr std::size_t full_write_bytes = 8 << 20;
/// After this long without a write, the log is tidied and the free space looked at.
constexpr runtime::Millis idle_after{250};
constexpr runtime::Millis try_reserve_again_after{2000};

class StorageActor : public ExecutorActor {
 public:
  StorageActor(caf::actor_config& config, NodeContext* context)
      : ExecutorActor(config, context->executor),
        context_(*context),
        logs_(context->storage->logs()) {}

  caf::behavior make_behavior() override {
    return with_settling(
        [this](runtime::LogWrite& write) {
          if (waiting_bytes_ >= full_write_bytes) write_waiting();
          writers_[write.shard] = {sender(), write.serial, false};
          for (const runtime::SharedEntry& entry : write.entries)
            waiting_bytes_ += entry->data.size();
          writes_.push_back(std::move(write));
          settle_soon();
        },
        [this](DrainAtom) {
          settle();
          send(sender(), DrainAtom::value);
        });
  }

  void on_exit() override { writers_.clear(); }

 private:
  /// A replica, and its latest write.
  struct Writer {
    caf::actor replica;
    std::uint64_t serial = 0;
    bool answered = false;
  };

  void settle() override {
    if (!writes_.empty()) {
      write_waiting();
    } else if (Clock{}.now() >= written_at_ + idle_after) {
      return tidy();
    }
    settle_by(written_at_ + idle_after, Clock{}.now());
  }

  void write_waiting() {
    waiting_bytes_ = 0;
    guarded([&] { logs_.write(std::exchange(writes_, {})); });
    written_at_ = Clock{}.now();
    answer(written_at_);
  }

  void tidy() {
    bool has_more = false;
    guarded([&] { has_more = logs_.tidy(); });
    const runtime::Instant now = Clock{}.now();
    answer(now);
    if (has_more) return settle_soon();
    // No write may come to find that there is room again, since new jobs are refused.
    if (low_on_space_ || reserve_ != runtime::Reserve::kept) settle_by(now + idle_after, now);
  }

  /// Tells the replicas that their writes are synced, and all of them of a change in the space.
  void answer(runtime::Instant now) {
    const bool low_on_space = is_low_on_space(now);
    const bool changed = std::exchange(low_on_space_, low_on_space) != low_on_space;
    if (changed) {
      spdlog::warn(low_on_space ? "the disk is nearly full: new jobs are refused"
                                : "the disk has room again");
    }
    for (auto& [shard, writer] : writers_) {
      if (!std::exchange(writer.answered, true) || changed)
        send(writer.replica, Synced{writer.serial, low_on_space});
    }
  }

  bool is_low_on_space(runtime::Instant now) {
    if (logs_.low_on_space()) return true;
    if (reserve_ != runtime::Reserve::kept && now >= try_reserve_at_) {
      reserve_ = runtime::keep_reserve(context_.folder->path());
      try_reserve_at_ = now + try_reserve_again_after;
    }
    return reserve_ == runtime::Reserve::over_quota;
  }

  template <class Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (const runtime::StorageFault& fault) {
      halt(context_, fault);
    } catch (const std::exception& error) {
      // A successor could not tell how far the write had come.
      halt(context_, runtime::StorageFault{std::string{"cannot write the log: "} + error.what()});
    }
  }

  caf::actor sender() { return caf::actor_cast<caf::actor>(current_sender()); }

  const NodeContext& context_;
  runtime::LogStore& logs_;
  std::vector<runtime::LogWrite> writes_;
  std::size_t waiting_bytes_ = 0;
  runtime::Instant written_at_;
  std::map<runtime::ShardId, Writer> writers_;
  bool low_on_space_ = false;
  runtime::Reserve reserve_ = context_.folder ? runtime::Reserve::no_room : runtime::Reserve::kept;
  runtime::Instant try_reserve_at_;
};

}  // namespace

supervisors::ChildSpec storage_child(NodeContext& context) {
  const auto start = [&context](const supervisors::ChildContext& child) {
    auto actor = child.system.spawn<StorageActor>(&context);
    context.transport.connect(Transport::storage, actor);
    child.ready();
    return actor;
  };
  return supervisors::worker("storage", start, never_abandoned);
}

}  // namespace muster::actors
