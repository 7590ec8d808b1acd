#include "api/node_parts.hpp"

#include <algorithm>
#include <stdexcept>

#include "actors/entropy.hpp"
#include "actors/pool/outcome.hpp"
#include "api/durable/sender.hpp"
#include "muster/supervisors/spec.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

/// Heartbeats cannot keep up with a clock that jumps, so a test's leases outlast any jump. Nor can
/// anything wait for that clock to move by itself.
void suit_to_manual_clock(actors::PoolOptions& options) {
  options.lease = runtime::max_duration;
  options.grace = Duration{0};
  options.pace = {.progress = Duration{0}, .retry_min = Duration{0}, .retry_max = Duration{0}};
}

actors::NodeOptions as_embedded(actors::NodeOptions options, const Latch& ended) {
  options.has_services = true;
  options.on_failure = [&ended, on_failure = std::move(options.on_failure)] {
    ended.open();
    if (on_failure) on_failure();
  };
  return options;
}

}  // namespace

PeerTls::PeerTls(const TlsFiles& given) : files{given.cert, given.key, given.ca} { reload(); }

void PeerTls::reload() const try {
  certificate->replace(tls::context_for_peers(files));
} catch (const std::runtime_error& error) {
  throw Error{ErrorCode::invalid, error.what()};
}

NodeParts::NodeParts(const actors::NodeOptions& options) try
    : clock(options.clock),
      node(as_embedded(options, ended)),
      client(std::make_shared<Client>(node.broker())) {
} catch (const std::runtime_error& error) {
  throw Error{ErrorCode::cannot_start, runtime::printable(error.what(), 2'000)};
}

void NodeParts::prepare(actors::PoolOptions& options) const {
  client->require_open();
  if (const auto broken = check(options)) throw to_public(*broken);
  const auto pool_name = [](const actors::Pool& pool) { return pool.options().name; };
  if (std::ranges::count(pools(), options.name, pool_name) > 0 ||
      std::ranges::count(hosts(), options.name, &durable::Host::queue) > 0) {
    throw Error{ErrorCode::invalid,
                "this node already works the queue " + runtime::printable(options.name)};
  }
  if (manual_clock) suit_to_manual_clock(options);
}

void NodeParts::start_pool(actors::PoolOptions options, actors::WorkerFactory make_worker) {
  prepare(options);
  actors::Pool pool{std::move(options), std::move(make_worker), node.broker(), clock};
  start_or_throw([&] { node.add_pool(pool.spec()); });
  const std::lock_guard lock{mutex_};
  pools_.push_back(pool);
  presences.add(
      pool.options().name, pool.report(), [pool] { return pool.running(); },
      [pool] { pool.stop_fetching(); });
}

bool NodeParts::stop_pool(const std::string& name) {
  client->require_open();
  std::unique_lock lock{mutex_};
  const auto [first, last] = warm_.equal_range(name);
  const decltype(warm_) its_warm{first, last};
  warm_.erase(first, last);
  std::optional<actors::Pool> pool;
  const auto is_named = [&](const actors::Pool& each) { return each.options().name == name; };
  if (const auto found = std::ranges::find_if(pools_, is_named); found != pools_.end())
    pool = *found;
  lock.unlock();

  presences.drain(name);
  // Its stop may have to wait for that of another branch.
  if (pool) pool->stop_fetching();
  for (const auto& [_, services] : its_warm) services->warm.close();
  const bool removed = node.remove_pool(name);
  if (removed) presences.remove(name);
  for (const auto& [_, services] : its_warm) services->warm.await();
  if (removed) forget_host(name);
  if (!removed || !pool) return removed;
  pool->await_handlers();
  lock.lock();
  std::erase_if(pools_, is_named);
  return true;
}

void NodeParts::start_host(std::string_view queue, const HostOptions& options,
                           ActorClass actor_class) {
  actors::PoolOptions pool = to_pool_options(queue, {.concurrency = options.concurrency,
                                                     .lease = options.lease,
                                                     .grace = options.grace,
                                                     .stop_timeout = options.stop_timeout});
  prepare(pool);
  const std::type_info& type = *actor_class.type;
  // The node's id tells apart the hosts of one process, so a long queue must leave room for it.
  std::string worker =
      actors::name_of_worker(std::string{runtime::clip(queue, 40)} + '@' + node.id().substr(0, 8));
  runtime::WorkerReport report{.name = worker, .queues = pool.queues, .slots = pool.concurrency};
  durable::Host host{{.pool = std::move(pool),
                      .options = options,
                      .actor_class = std::move(actor_class),
                      .keeper = actors::draw_entropy(),
                      .worker = std::move(worker),
                      .client = client,
                      .clock = clock,
                      .services = std::make_shared<TaskServices>(step_link()),
                      .neighbours = hosted_}};
  start_or_throw([&] { node.add_pool(host.spec()); });
  hosted_->add(host.queue(), type);
  const std::lock_guard lock{mutex_};
  hosts_.push_back(host);
  presences.add(host.queue(), std::move(report), [host] { return host.running(); });
}

void NodeParts::forget_host(const std::string& queue) {
  const auto has_queue = [&](const durable::Host& host) { return host.queue() == queue; };
  for (const durable::Host& host : hosts()) {
    if (has_queue(host)) host.join();
  }
  hosted_->remove(queue);
  const std::lock_guard lock{mutex_};
  std::erase_if(hosts_, has_queue);
}

std::vector<durable::Host> NodeParts::hosts() const {
  const std::lock_guard lock{mutex_};
  return hosts_;
}

std::vector<actors::Pool> NodeParts::pools() const {
  const std::lock_guard lock{mutex_};
  return pools_;
}

StepLink NodeParts::step_link() const {
  return [client = client, manual = manual_clock](const actors::Attempt& attempt,
                                                  const std::vector<StepRequest>& requests) {
    std::vector<runtime::Reply> replies = client->insist(requests, attempt.stop_token());
    if (manual && !replies.empty()) manual->observe(attempt, requests.front(), replies.front());
    return replies;
  };
}

std::shared_ptr<TaskServices> NodeParts::keep_warm(actors::PoolOptions& pool,
                                                   const WorkOptions& options) {
  if (options.max_warm == 0) return std::make_shared<TaskServices>(step_link());
  if (options.max_warm_idle < Duration{1} || options.max_warm_idle > actors::longest_stop) {
    throw Error{ErrorCode::invalid, "max_warm_idle must be from 1ms to " +
                                        runtime::format_duration(actors::longest_stop)};
  }
  // A reservation would never end on a clock that stands still.
  const runtime::Keeper keeper{.id = actors::draw_entropy(), .offered_first = !manual_clock};
  pool.with_record = runtime::WithRecord{keeper.id};
  const WarmHandlers::Limits limits{
      {options.max_warm, options.max_warm_bytes}, options.max_warm_idle, pool.abandon_after};
  const std::lock_guard lock{mutex_};
  return warm_.emplace(pool.name, std::make_shared<TaskServices>(step_link(), keeper, limits))
      ->second;
}

void NodeParts::shut_down() {
  ended.open();
  presences.drain_all();
  for (const actors::Pool& pool : pools()) pool.stop_fetching();
  std::unique_lock lock{mutex_};
  const auto all_warm = warm_;
  lock.unlock();
  // Handlers may use the node until they have drained or unwound.
  for (const auto& [_, services] : all_warm) services->warm.close();
  node.stop([this] {
    client->sender()->flush();
    presences.remove_all();
  });
  client->close();
  presences.remove_all();  // A node that has failed makes no last calls.
  presences.await_stops();
  for (const actors::Pool& pool : pools()) pool.await_handlers();
  for (const durable::Host& host : hosts()) host.join();
  for (const auto& [_, services] : all_warm) services->warm.await();
}

void start_or_throw(const std::function<void()>& start) try {
  start();
} catch (const std::runtime_error& error) {
  throw Error{ErrorCode::cannot_start, runtime::printable(error.what(), 2'000)};
}

actors::PoolOptions to_pool_options(std::string_view queue, const WorkOptions& options) {
  if (options.recycle_after_jobs || options.recycle_above_bytes) {
    throw Error{ErrorCode::invalid, "only a child process can be recycled: see work_process"};
  }
  return {.name = std::string{queue},
          .queues = {std::string{queue}},
          .match = options.match,
          .concurrency = options.concurrency,
          .scale_to = options.max_concurrency,
          .offers = to_runtime(options.offers),
          .lease = options.lease,
          .grace = options.grace,
          .stall_timeout = options.stall_timeout,
          .abandon_after = options.stop_timeout,
          .shares_crashes = true,
          .with_record = runtime::WithRecord{}};
}

}  // namespace muster::detail
