#include <poll.h>
#include <unistd.h>

#include <array>
#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <cerrno>
#include <thread>
#include <utility>

#include "muster/supervisors/process.hpp"
#include "muster/supervisors/reasons.hpp"
#include "supervisors/process/pipe.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::supervisors::ProcessExit)

namespace muster::supervisors {
namespace {

/// Stands in for an OS process. It is detached, because it blocks while the process starts and
/// again while it is reaped: the actor's exit must mean that the process is gone.
class ProcessActor final : public caf::event_based_actor {
 public:
  ProcessActor(caf::actor_config& config, ChildContext context, Command command, ProcessReady ready)
      : event_based_actor(config),
        context_(std::move(context)),
        command_(std::move(command)),
        ready_(ready) {}

  caf::behavior make_behavior() override {
    keep_exception_text(*this);
    if (const std::error_code error = start()) {
      const std::string program = command_.argv.empty() ? "an empty command" : command_.argv[0];
      quit(crash_reason("cannot run " + program + ": " + error.message()));
      return {};
    }
    watcher_ = std::thread{[this, self = caf::actor_cast<caf::actor>(this)] {
      if (channel_.ours) watch_channel();
      caf::anon_send(self, keeper_->wait());
    }};
    if (ready_ == ProcessReady::on_exec) context_.ready();

    set_exit_handler([this](caf::exit_msg&) {
      asked_to_stop_ = true;
      keeper_->terminate();
    });
    return {[this](const ProcessExit& exit) {
      if (asked_to_stop_) return quit(shutdown_reason());
      quit(exit.succeeded() ? caf::error{} : crash_reason(exit.describe()));
    }};
  }

  void on_exit() override {
    keeper_->kill();
    if (watcher_.joinable()) watcher_.join();
    keeper_.reset();
    channel_ = {};
  }

  [[nodiscard]] const char* name() const override { return "process"; }

 private:
  std::error_code start() {
    if (ready_ == ProcessReady::on_write) {
      if (const auto error = channel_.open(Pipe::Flow::from_child)) return error;
      command_.channel = channel_.theirs.get();
    }
    const Descriptor closed_after_start = std::move(channel_.theirs);
    return keeper_->run(command_);
  }

  /// Reads until the process closes the channel or ends, so that later writes do not block it.
  void watch_channel() {
    std::array<pollfd, 2> watched{
        {{channel_.ours.get(), POLLIN, 0}, {keeper_->ended_descriptor(), POLLIN, 0}}};
    bool reported = false;
    while (TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)) > 0) {
      if (std::string discarded; !channel_.read_into(discarded)) return;
      if (!std::exchange(reported, true)) context_.ready();
    }
  }

  ChildContext context_;
  Command command_;
  ProcessReady ready_;
  std::unique_ptr<Keeper> keeper_ = std::make_unique<Keeper>();
  Pipe channel_;
  std::thread watcher_;
  bool asked_to_stop_ = false;
};

}  // namespace

ChildSpec process(std::string id, Command command, ChildSettings settings, ProcessReady ready) {
  if (!settings.ready_within) settings.ready_within = std::chrono::seconds{30};
  auto start = [command = std::move(command), ready](const ChildContext& context) -> Started {
    Command complete = command;
    if (!context.argument.empty()) complete.argv.push_back(context.argument);
    return context.system.spawn<ProcessActor, caf::detached>(context, std::move(complete), ready);
  };
  return {
      .id = std::move(id), .kind = Kind::process, .start = std::move(start), .settings = settings};
}

}  // namespace muster::supervisors
