#include <spdlog/spdlog.h>

#include <mutex>
#include <thread>
#include <utility>

#include "actors/entropy.hpp"
#include "actors/pool/host.hpp"
#include "cli/commands.hpp"
#include "cli/daemon.hpp"
#include "cli/failure.hpp"
#include "cli/keep/nursery.hpp"
#include "cli/worker/command_worker.hpp"
#include "cli/worker/programs.hpp"
#include "cli/worker/remote_broker.hpp"
#include "cli/worker/remote_check_in.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// A slot's pipes, connections and keeper, with room to spare.
constexpr std::size_t files_per_slot = 20;
/// For the subcommands that scripts run side by side.
constexpr std::size_t files_for_subcommands = 1'000;

/// Of the bodies of the warm scripts, and of the values that they have been given.
constexpr std::size_t warm_bytes = 256 << 20;

constexpr runtime::Millis default_stop_timeout{10'000};

/// The first reason, from any thread, why the worker cannot go on.
class FatalError {
 public:
  explicit FatalError(StopSignals& signals) : signals_(signals) {}

  void report(std::string reason) {
    const std::lock_guard lock{mutex_};
    if (reason_) return;
    reason_ = std::move(reason);
    signals_.interrupt();
  }

  void throw_if_reported() {
    const std::lock_guard lock{mutex_};
    if (reason_) throw Failure{*reason_};
  }

 private:
  StopSignals& signals_;
  std::mutex mutex_;
  std::optional<std::string> reason_;
};

std::string listed(const std::vector<std::string>& queues) {
  std::string text;
  for (const std::string& queue : queues) text.append(text.empty() ? "" : ", ").append(queue);
  return runtime::printable(text);
}

/// A queue may be named "mail[eu]", which as a glob would not match itself.
std::vector<std::string> with_literal_names(const std::vector<std::string>& globs) {
  std::vector<std::string> all = globs;
  for (const std::string& glob : globs) {
    if (runtime::matches_glob(glob, glob)) continue;
    std::string& escaped = all.emplace_back();
    for (const char letter : glob) {
      if (runtime::is_glob({&letter, 1})) escaped += '\\';
      escaped += letter;
    }
  }
  return all;
}

/// With `work.max_warm`, the pool must fetch as its keeper.
std::shared_ptr<detail::TaskServices> serve_tasks(const Work& work,
                                                  std::shared_ptr<actors::Broker> broker) {
  detail::StepLink link = [broker = std::move(broker)](const actors::Attempt& attempt,
                                                       const auto& requests) {
    return detail::insist(*broker, requests, attempt.stop_token(), [] { return false; });
  };
  if (work.max_warm == 0) return std::make_shared<detail::TaskServices>(std::move(link));
  // RESP's numbers are exact only up to 2^53.
  const runtime::Keeper keeper{.id = (actors::draw_entropy() >> 12) + 1};
  const detail::WarmHandlers::Limits limits{
      {work.max_warm, warm_bytes}, work.max_warm_idle, actors::PoolOptions{}.abandon_after};
  return std::make_shared<detail::TaskServices>(std::move(link), keeper, limits);
}

/// Gives running jobs their grace period, which a second signal cuts short.
void drain(actors::PoolHost& host, StopSignals& signals, bool signalled, std::stop_source& hurry) {
  std::atomic<bool> drained = false;
  const std::jthread drainer{[&] {
    host.stop();
    drained = true;
    signals.interrupt();
  }};
  while (!drained) {
    if (signals.wait() && std::exchange(signalled, true) && hurry.request_stop())
      spdlog::info("stopping the running jobs now");
  }
}

actors::PoolOptions pool_options(const Work& work) {
  actors::PoolOptions options{.name = "work",
                              .queues = with_literal_names(work.queues),
                              .match = true,
                              // Even from 0, one slot must fetch.
                              .concurrency = std::max(work.concurrency, 1U),
                              .scale_to = work.scale_to,
                              .offers = work.offers,
                              .lease = work.lease,
                              .grace = work.grace};
  // The child is killed first, so its slot never has to go on without it.
  if (work.keep) options.abandon_after += work.stop_timeout.value_or(default_stop_timeout);
  if (const auto error = check(options)) throw UsageError{error->message};
  return options;
}

/// Returns false if a stop signal came first.
bool start_children(Nursery& nursery, std::size_t count, StopSignals& signals,
                    std::stop_source& draining) {
  std::optional<std::string> failure;
  std::jthread starter{[&] {
    try {
      nursery.start(count);
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
    signals.interrupt();
  }};
  if (signals.wait()) draining.request_stop();
  starter.join();
  if (draining.stop_requested()) return false;
  if (failure) throw Failure{*failure};
  return true;
}

}  // namespace

int run(const Work& work) {
  actors::PoolOptions options = pool_options(work);
  require_program(work.command.front());
  const auto broker = std::make_shared<RemoteBroker>(work.client.servers);
  const auto tasks = serve_tasks(work, broker);
  options.with_record = runtime::WithRecord{tasks->keeper.id};

  StopSignals signals;
  start_log(work.log_level, work.client.json);
  // No higher than needed: commands inherit the limit, and some close every descriptor below it.
  raise_open_file_limit(files_per_slot * (options.most_slots() + work.max_warm + 4) +
                        files_for_subcommands);

  FatalError fatal_error{signals};
  std::stop_source draining;
  std::stop_source hurry;
  const std::string servers = to_string(work.client.servers);
  std::optional<OnHangUp> on_hang_up;
  actors::WorkerFactory make_worker;
  if (work.keep) {
    const std::shared_ptr<KeepSettings> settings{
        new KeepSettings{.argv = work.command,
                         .servers = servers,
                         .lease = work.lease,
                         .stop_timeout = work.stop_timeout.value_or(default_stop_timeout),
                         .draining = draining.get_token(),
                         .hurry = hurry.get_token(),
                         .recycling = {options.name, {work.max_jobs, work.max_memory}}}};
    on_hang_up.emplace([settings] {
      spdlog::info("replacing the children, one at a time");
      settings->rollout.begin();
    });
    const auto nursery = std::make_shared<Nursery>(settings);
    if (!start_children(*nursery, options.concurrency, signals, draining)) return exit_success;
    make_worker = [nursery] { return nursery->take(); };
  } else {
    const CommandOptions command{
        .argv = work.command,
        .servers = servers,
        .grace = work.grace,
        .draining = draining.get_token(),
        .hurry = hurry.get_token(),
        .on_unusable = [&](std::string reason) { fatal_error.report(std::move(reason)); },
        .broker = broker,
        .tasks = tasks};
    make_worker = [command] { return std::make_unique<CommandWorker>(command); };
  }
  const actors::Pool pool{options, std::move(make_worker), broker};
  actors::PoolHost host{{pool}, [&] { fatal_error.report("the supervision tree gave up"); }};
  spdlog::info("working on {} from {}, up to {} at a time", listed(work.queues), servers,
               options.most_slots());
  runtime::WorkerReport report = pool.report();
  report.kind = work.keep ? "keep" : "shell";
  actors::Presence presence{{.worker = std::move(report),
                             .count_running = [&] { return pool.running(); },
                             .send = send_to(work.client.servers),
                             .stop_fetching = [&] { pool.stop_fetching(); },
                             .on_drain = [&] { signals.interrupt(); }}};

  const bool signalled = signals.wait();
  // Stop fetching first: a second signal makes a slot give its job back, perhaps before the drain
  // has begun, and the slot must not fetch that job again.
  pool.stop_fetching();
  presence.drain();
  draining.request_stop();
  tasks->warm.close();
  if (signalled) {
    spdlog::info("stopping; running jobs have {} to end, unless another signal comes",
                 runtime::format_duration(work.grace));
  }
  drain(host, signals, signalled, hurry);
  presence.leave();
  tasks->warm.await();
  fatal_error.throw_if_reported();
  spdlog::info("stopped");
  return exit_success;
}

}  // namespace muster::cli
