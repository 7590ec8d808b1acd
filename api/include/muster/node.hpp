#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "muster/cron.hpp"
#include "muster/handler.hpp"
#include "muster/job.hpp"
#include "muster/process.hpp"
#include "muster/queue.hpp"
#include "muster/supervisors/tree.hpp"
#include "muster/topic.hpp"
#include "muster/worker_info.hpp"

namespace caf {
class actor_system;
}  // namespace caf

namespace muster {

namespace supervisors {
struct ChildSpec;
}  // namespace supervisors

using supervisors::TreeEntry;

/// The PEM files of mutual TLS between nodes, as `muster certs` makes them.
struct TlsFiles {
  std::filesystem::path cert{};
  std::filesystem::path key{};
  /// Whoever it has signed for is a trusted node. Without it, all must share one certificate.
  std::filesystem::path ca{};
};

/// What makes an embedded node a member of a cluster.
struct ClusterOptions {
  /// Members to join, each as the "HOST:PORT" of its cluster port; any that answers will do. With
  /// none, a new folder founds a cluster. A used folder ignores them.
  std::vector<std::string> join{};
  /// In place of `join`: all founding members, the same on each and at every start. With empty
  /// folders they found a cluster together, and any other node joins it.
  std::vector<std::string> peers{};
  /// How long to keep trying either.
  Duration join_timeout = std::chrono::seconds{30};
  std::string bind = "127.0.0.1";
  /// With 0 it takes any free port, and by default 7713 if that is free.
  std::optional<std::uint16_t> port{};
  /// The "HOST[:PORT]" by which the others reach this node, if that is not the bound one.
  std::string advertise{};
  /// Copies of each shard, from 1 to 64. Only the founder's counts.
  std::uint32_t voters = 3;
  /// Without it, whoever reaches the cluster port is trusted.
  std::optional<TlsFiles> tls{};
  /// Lets other machines reach a cluster port without TLS, and the RESP port, which has no tokens.
  bool insecure = false;
  /// Keeps the cluster's feature level from rising past this, so that an upgrade can be undone.
  std::optional<std::uint32_t> max_level{};
  /// How long a leader may be silent before it is replaced: from 500 ms to a minute. Raise it for a
  /// slow network.
  Duration election_timeout = std::chrono::seconds{1};
};

struct NodeOptions {
  /// Serves RESP on this port, for Redis clients and the `muster` program: on 127.0.0.1, or on the
  /// `bind` of a cluster that is `insecure`. With 0, it takes any free port.
  std::optional<std::uint16_t> port{};
  /// Of a folder that founds a cluster or stays alone: 4 by default, and at most 256.
  std::optional<std::uint16_t> shards{};
  /// Unset keeps the node to itself, with no cluster port.
  std::optional<ClusterOptions> cluster{};
  /// Called, on one of the node's threads, if the node has stopped by itself: its supervision tree
  /// gave up, or it no longer belongs to its cluster. It must neither block nor use the node.
  std::function<void()> on_failure{};
};

struct ConnectOptions {
  /// How long to keep trying until a first member answers. Later it reconnects for ever.
  Duration timeout = std::chrono::seconds{30};
  /// As in `NodeOptions`.
  std::function<void()> on_failure{};
  /// Needed if the members have it.
  std::optional<TlsFiles> tls{};
};

struct WorkOptions {
  /// How many jobs run at once, each on a thread of its own. At most 1,024.
  std::uint32_t concurrency = 1;
  /// If set, the pool grows from `concurrency` up to this while there is a backlog, and back.
  std::optional<std::uint32_t> max_concurrency{};
  /// Together, the jobs that run at once need no more than this.
  Resources offers{};
  /// Reads the queue's name as a glob, such as "mail.*", which also covers queues made later.
  bool match = false;
  /// How long a job stays away from other workers after this process has died. It is renewed
  /// automatically, and so does not limit how long a job may take. At least 100 ms.
  Duration lease = std::chrono::seconds{10};
  /// At shutdown, how long running jobs have before they are stopped and handed back.
  Duration grace = std::chrono::seconds{30};
  /// An attempt that reports no progress for this long is stopped, and fails.
  std::optional<Duration> stall_timeout{};
  /// How long a handler has to return once it is asked to stop. Then a child process is killed;
  /// a thread, which cannot be, is left running and replaced.
  Duration stop_timeout = std::chrono::seconds{10};
  /// A child process is replaced after this many jobs, or after a job that leaves it with more
  /// resident memory than this. Only for `work_process`.
  std::optional<std::uint64_t> recycle_after_jobs{};
  std::optional<std::uint64_t> recycle_above_bytes{};
  /// How many function handlers stay *warm*: blocked where their tasks wait, with no slot. One
  /// counts once for each of its threads that waits. Past a bound, the one that has waited longest
  /// is unwound, and later starts from the top, as tasks in actors and child processes always do.
  std::uint32_t max_warm = 1'000;
  /// Of their bodies and of the values that they have been given. The latest to wait always stays.
  std::uint64_t max_warm_bytes = std::uint64_t{256} << 20;
  /// How long one stays, in real time.
  Duration max_warm_idle = std::chrono::minutes{10};
};

struct HostOptions {
  /// The threads that all the queue's actors on this node share. At most 1,024.
  std::uint32_t concurrency = 16;
  /// Past either bound, the actors that have been idle longest leave memory. The bytes are those of
  /// their encoded states.
  std::uint32_t max_active = 20'000;
  std::uint64_t max_active_bytes = std::uint64_t{64} << 20;
  /// How long an actor stays in memory without a message.
  Duration max_idle = std::chrono::minutes{5};
  // As in `WorkOptions`, except that the thread of a handler that will not stop is not replaced.
  Duration lease = std::chrono::seconds{10};
  Duration grace = std::chrono::seconds{30};
  Duration stop_timeout = std::chrono::seconds{10};
};

template <class A>
class DurableRef;

namespace detail {
struct ActorClass;
struct NodeParts;
struct ActorFactory;
}  // namespace detail

/// A Muster node inside this program: its jobs, its workers and their supervisors.
///
/// Thread-safe, and handlers may use it too. A call that changes something returns once the change
/// is synced to disk. Failures are thrown as `Error`. It logs to spdlog's default logger.
class Node {
 public:
  /// Opens the data folder, which is made if it is missing. One node at a time can have it open.
  [[nodiscard]] static Node open(const std::filesystem::path& folder, NodeOptions options = {});
  /// Joins a cluster as a worker node, which has no storage and no port. Each of `members` is the
  /// "HOST:PORT" of a cluster port, or several with commas between; one that answers is enough.
  [[nodiscard]] static Node connect(const std::vector<std::string>& members,
                                    ConnectOptions options = {});

  Node(Node&& other) noexcept;
  Node& operator=(Node&& other) noexcept;
  /// Shuts down.
  virtual ~Node();

  /// Starts no more jobs, gives running ones their grace period, then stops those that are left
  /// and hands them back without using an attempt. Blocks until it is done, so a handler must not
  /// call it. Calling it again is harmless.
  void shutdown();
  /// Blocks until SIGINT or SIGTERM comes, another thread shuts the node down, or `muster drain`
  /// has stopped its last pool, and then shuts down. It catches those signals only while it waits,
  /// so a second one ends the program at once. Throws `unavailable` if the node stops by itself.
  void run_until_signal();

  // Working. A node has one pool of workers for each queue, "pools/QUEUE" in its tree.

  /// Runs `function` for each job of the queue, on `concurrency` threads at once.
  ///
  /// It takes `(Context&, T)` or `(T)`, and what it returns, if anything, is the job's result. If
  /// it throws, the attempt fails: see also `Fatal` and `RetryAfter`. A job whose body is not a
  /// `T` is dead at once, or parked if it has recorded steps.
  template <class T, class Function>
  void work(std::string_view queue, const WorkOptions& options, Function function) {
    start_functions(queue, options, detail::make_handler<T>(std::move(function)));
  }
  template <class T, class Function>
  void work(std::string_view queue, Function function) {
    work<T>(queue, {}, std::move(function));
  }

  /// Gives the queue's jobs to `concurrency` actors of class `A`, each made from copies of
  /// `arguments`. Needs <muster/actor.hpp>.
  template <class A, class... Arguments>
  void work_actor(std::string_view queue, const WorkOptions& options = {}, Arguments... arguments);

  /// Gives the queue's jobs to `concurrency` child processes, each of which lives until it crashes
  /// or is stopped. A stop is SIGTERM, which sets the stop token, and then SIGKILL.
  template <class T>
  void work_process(std::string_view queue, const WorkOptions& options,
                    const ProcessHandler<T>& handler) {
    start_processes(queue, options, handler.name());
  }
  template <class T>
  void work_process(std::string_view queue, const ProcessHandler<T>& handler) {
    work_process(queue, {}, handler);
  }

  // Durable actors. These need <muster/durable_actor.hpp>.

  /// Runs the queue's keys as actors of class `A`, each made from copies of `arguments`. They
  /// spread over all the nodes that host the queue.
  template <class A, class... Arguments>
  void host(std::string_view queue, const HostOptions& options = {}, Arguments... arguments);

  /// The actor of that key, which may be any 1 to 512 bytes. Nothing is sent or made yet.
  template <class A>
  [[nodiscard]] DurableRef<A> actor(std::string_view queue, std::string_view key) const;

  /// Tells many actors, given pairs of a key and a message, as `add_many` adds jobs.
  template <class A, class Range>
  std::vector<Job> tell_many(std::string_view queue, Range&& keys_and_messages,
                             const JobOptions& options = {}) const;

  // Adding. Queues need no declaration.

  template <class T>
  Job add(std::string_view queue, const T& body, const JobOptions& options = {}) {
    std::vector<std::string> bodies;
    bodies.push_back(encode(body));
    std::vector<Job> added;
    add_batch(queue, std::move(bodies), options, added);
    return std::move(added.front());
  }

  /// Adds a job for each item, in batches that share a sync, and returns them in the same order.
  /// It is not one transaction: if it throws, some of the jobs may have been added.
  template <class Range>
  std::vector<Job> add_many(std::string_view queue, Range&& bodies,
                            const JobOptions& options = {}) {
    static_assert(!std::is_convertible_v<Range, std::string_view>,
                  "that would add a job for each character");
    std::vector<Job> added;
    std::vector<std::string> batch;
    std::size_t bytes = 0;
    for (const auto& body : bodies) {
      bytes += batch.emplace_back(encode(body)).size();
      if (!detail::is_full_batch(batch.size(), bytes)) continue;
      add_batch(queue, std::exchange(batch, {}), options, added);
      bytes = 0;
    }
    add_batch(queue, std::move(batch), options, added);
    return added;
  }

  // Jobs and queues.

  /// The job with that id, if there is one.
  [[nodiscard]] std::optional<Job> find(std::string_view id) const;
  /// The job that was added to the queue with that `name`, if it is still kept.
  [[nodiscard]] std::optional<Job> find(std::string_view queue, std::string_view name) const;

  /// A queue's jobs, by status and then oldest first. A job whose status changes meanwhile may be
  /// missed or repeated.
  [[nodiscard]] std::vector<JobInfo> jobs(std::string_view queue,
                                          const JobFilter& filter = {}) const;
  /// The same, with only a page of them in memory at a time.
  void for_each_job(std::string_view queue, const JobFilter& filter,
                    const std::function<void(const JobInfo&)>& visit) const;
  /// Those of all queues. A tenant, a key or a name is looked up in an index.
  [[nodiscard]] std::vector<JobInfo> find_jobs(const JobFilter& filter) const;

  [[nodiscard]] QueueCounts counts(std::string_view queue) const;
  void configure(std::string_view queue, const QueueSettings& settings);
  /// Makes the queue's dead jobs ready again, with fresh attempts, and returns how many. With the
  /// status `waiting`, it takes the parked ones. It works in slices, so it is not one transaction.
  std::uint64_t redrive(std::string_view queue, const JobFilter& filter = {});
  /// Cancels the queue's unfinished jobs in the same way.
  std::uint64_t cancel(std::string_view queue, const JobFilter& filter = {});
  /// For the whole cluster, and through restarts.
  void pause(std::string_view queue, Pause what = Pause::out);
  void resume(std::string_view queue);
  /// Replaces the tenant's own limits. With none, it follows the queue's again.
  void limit_tenant(std::string_view queue, std::string_view tenant, const TenantLimits& limits);
  /// Those that have limits of their own, by name.
  [[nodiscard]] std::vector<TenantInfo> limited_tenants(std::string_view queue) const;
  /// Deletes its jobs, actors and settings, and blocks until they are gone. False if there was no
  /// such queue.
  bool delete_queue(std::string_view queue);

  /// The workers of the whole cluster, of every kind, by name.
  [[nodiscard]] std::vector<WorkerInfo> workers() const;
  /// Asks that worker to finish its jobs and stop, and does not wait. False if there is none.
  bool drain_worker(std::string_view name);

  /// The schedules, which add jobs at the times of cron expressions.
  [[nodiscard]] Cron cron() const;

  // Topics.

  [[nodiscard]] Topic topic(std::string_view name) const;
  /// Deletes its records, groups, subscriptions and settings. False if there was no such topic.
  bool delete_topic(std::string_view name);

  /// Joins a consumer group, as "pools/GROUP@TOPIC" in the tree, and runs `function` for each
  /// record of the partitions that it is given, in order. It commits by itself.
  ///
  /// The function takes `(const Record<T>&)`, and may take a `std::stop_token` too. If it throws,
  /// its member is restarted with backoff, at that record. Shutdown waits for it to return.
  template <class T, class Function>
  void consume(std::string_view topic, std::string_view group, const ConsumeOptions& options,
               Function function) {
    start_consumer(topic, group, options, detail::make_record_handler<T>(std::move(function)),
                   std::is_invocable_v<const Function&, const Record<T>&, std::stop_token>);
  }
  template <class T, class Function>
  void consume(std::string_view topic, std::string_view group, Function function) {
    consume<T>(topic, group, {}, std::move(function));
  }

  // Supervision.

  /// Starts your own actor, process or supervisor as "services/ID", and returns once it is ready.
  /// It is restarted with backoff, for ever unless that has `max_restarts`: then the node stops.
  /// Services stop after the pools have drained, the latest first. Needs <muster/actor.hpp>.
  void supervise(supervisors::ChildSpec child);
  /// Where services and actor handlers run, apart from the node's own actors. It has two threads,
  /// is shared by all nodes of the program, and outlives them.
  [[nodiscard]] static caf::actor_system& system();

  // Each of these two stops one branch as `shutdown` would, blocks until it is gone, and frees its
  // name. False if there is none. What runs in that branch must not call it.

  /// Whatever is at "pools/NAME": a queue's workers, a host of actors, or "GROUP@TOPIC".
  bool stop_pool(std::string_view name);
  bool stop_service(std::string_view id);

  /// This node's own.
  [[nodiscard]] TreeEntry tree() const;
  /// Kills the actor at a path of the tree, such as "pools/mail/slot-0/worker", as a crash would.
  /// False if none runs there.
  bool restart(std::string_view path);

  /// The RESP port, if one is open.
  [[nodiscard]] std::optional<std::uint16_t> port() const;
  /// The "HOST:PORT" by which other nodes join or connect to this one, if it has a cluster port.
  [[nodiscard]] std::optional<std::string> cluster_address() const;
  /// Reads the files of its `tls` again. If it throws, it keeps the certificates that it has.
  void reload_certificates();

 protected:
  explicit Node(std::unique_ptr<detail::NodeParts> parts);
  [[nodiscard]] detail::NodeParts& parts() const;

 private:
  friend std::uint16_t serve_http(Node& node, std::uint16_t port);

  void start_functions(std::string_view queue, const WorkOptions& options, detail::Handler handler);
  void start_actors(std::string_view queue, const WorkOptions& options,
                    detail::ActorFactory factory);
  void start_host(std::string_view queue, const HostOptions& options, detail::ActorClass actors);
  [[nodiscard]] std::shared_ptr<detail::Client> client() const;
  void start_consumer(std::string_view topic, std::string_view group, const ConsumeOptions& options,
                      detail::RecordHandler handler, bool takes_stop_token);
  void start_processes(std::string_view queue, const WorkOptions& options, const std::string& name);

  void add_batch(std::string_view queue, std::vector<std::string> bodies, const JobOptions& options,
                 std::vector<Job>& added);

  std::unique_ptr<detail::NodeParts> parts_;
};

}  // namespace muster
