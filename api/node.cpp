#include "muster/node.hpp"

#include <algorithm>

#include "actors/cluster/peer_list.hpp"
#include "api/node_parts.hpp"
#include "api/process/child.hpp"
#include "api/process/process_worker.hpp"
#include "api/run.hpp"
#include "gateways/resp/session.hpp"
#include "gateways/server/gateway.hpp"
#include "runtime/model/limits.hpp"

namespace muster {
namespace {

using runtime::Command;
using runtime::Query;

class FunctionWorker : public actors::Worker {
 public:
  FunctionWorker(detail::Handler handler, std::shared_ptr<detail::TaskServices> services)
      : handler_(std::move(handler)), services_(std::move(services)) {}

  actors::Outcome run(actors::Attempt& attempt) override {
    return detail::run_handler(handler_, attempt, services_);
  }

 private:
  const detail::Handler handler_;
  const std::shared_ptr<detail::TaskServices> services_;
};

std::vector<runtime::Address> parse_members(const std::vector<std::string>& members) {
  std::vector<runtime::Address> all;
  for (const std::string& text : members) {
    auto addresses = runtime::parse_addresses(text, runtime::default_cluster_port);
    if (!addresses) throw detail::to_public(addresses.error());
    all.insert(all.end(), addresses->begin(), addresses->end());
  }
  return all;
}

Duration within_range(Duration timeout) {
  return std::clamp(timeout, Duration{0}, runtime::max_duration);
}

actors::ClusterOptions to_actors(const ClusterOptions& options) {
  if (options.voters == 0 || options.voters > runtime::limits::members) {
    throw Error{ErrorCode::invalid,
                "voters must be from 1 to " + std::to_string(runtime::limits::members)};
  }
  if (!runtime::is_loopback(options.bind) && !options.tls && !options.insecure) {
    throw Error{ErrorCode::invalid,
                "a bind beyond loopback needs `tls`, or on a network that you trust `insecure`"};
  }
  const runtime::FeatureLevel max_level = options.max_level.value_or(runtime::newest_level);
  if (max_level < runtime::first_level || max_level > runtime::newest_level) {
    throw Error{ErrorCode::invalid,
                "max_level must be from 1 to " + std::to_string(runtime::newest_level)};
  }
  if (options.election_timeout < runtime::min_election_timeout ||
      options.election_timeout > runtime::max_election_timeout) {
    throw Error{ErrorCode::invalid, "election_timeout must be from " +
                                        runtime::format_duration(runtime::min_election_timeout) +
                                        " to " +
                                        runtime::format_duration(runtime::max_election_timeout)};
  }
  if (!options.peers.empty() && !options.join.empty())
    throw Error{ErrorCode::invalid, "`peers` does not go with `join`"};
  auto peers = actors::make_peer_list(parse_members(options.peers));
  if (!peers) throw detail::to_public(peers.error());
  actors::ClusterOptions cluster{.join = parse_members(options.join),
                                 .peers = std::move(*peers),
                                 .join_within = within_range(options.join_timeout),
                                 .bind = options.bind,
                                 .port = options.port,
                                 .voters = options.voters,
                                 .max_level = max_level,
                                 .election_timeout = options.election_timeout};
  if (options.advertise.empty()) return cluster;
  auto advertised = runtime::parse_advertised(options.advertise);
  if (!advertised) throw detail::to_public(advertised.error());
  cluster.advertise = std::move(*advertised);
  return cluster;
}

/// Takes the jobs with these statuses, unless the filter names one.
std::uint64_t act_on_queue(detail::Client& client, std::string_view queue, const JobFilter& filter,
                           runtime::Bulk::Action action, std::vector<runtime::Status> statuses) {
  runtime::ActOnJobs bulk{detail::to_runtime(queue, filter), action,
                          filter.limit.value_or(UINT64_MAX)};
  if (!filter.status) bulk.scan.statuses = std::move(statuses);
  return client.ask<runtime::Count>(std::move(bulk)).value_or(runtime::Count{}).jobs;
}

}  // namespace

Node Node::open(const std::filesystem::path& folder, NodeOptions options) {
  serve_if_child();
  if (folder.empty()) throw Error{ErrorCode::invalid, "the data folder needs a name"};
  actors::NodeOptions node{
      .data = folder, .shards = options.shards, .on_failure = std::move(options.on_failure)};
  std::optional<detail::PeerTls> tls;
  if (options.cluster) {
    node.cluster = to_actors(*options.cluster);
    if (options.cluster->tls)
      node.cluster->certificate = tls.emplace(*options.cluster->tls).certificate;
  }
  try {
    const bool beside_cluster_port =
        node.cluster && (options.cluster->insecure || runtime::is_loopback(node.cluster->bind));
    const std::string client_bind = beside_cluster_port ? node.cluster->bind : detail::loopback;
    std::optional<gateway::Listener> listener;
    if (options.port) {
      listener.emplace(client_bind, *options.port);
      if (beside_cluster_port) node.cluster->client_port = listener->port();
    }
    auto parts = std::make_unique<detail::NodeParts>(node);
    parts->tls = std::move(tls);
    parts->client_bind = client_bind;
    if (listener) {
      parts->port = listener->port();
      gateway::serve(parts->node, std::move(*listener), resp::wire_protocol());
    }
    return Node{std::move(parts)};
  } catch (const std::runtime_error& error) {
    throw Error{ErrorCode::cannot_start, error.what()};
  }
}

Node Node::connect(const std::vector<std::string>& members, ConnectOptions options) {
  serve_if_child();
  if (members.empty()) throw Error{ErrorCode::invalid, "a worker node needs a member's address"};
  std::optional<detail::PeerTls> tls;
  if (options.tls) tls.emplace(*options.tls);
  auto parts = std::make_unique<detail::NodeParts>(actors::NodeOptions{
      .cluster = actors::ClusterOptions{.worker = true,
                                        .join = parse_members(members),
                                        .join_within = within_range(options.timeout),
                                        .certificate = tls ? tls->certificate : nullptr},
      .on_failure = std::move(options.on_failure)});
  parts->tls = std::move(tls);
  return Node{std::move(parts)};
}

Node::Node(std::unique_ptr<detail::NodeParts> parts) : parts_(std::move(parts)) {}
Node::Node(Node&& other) noexcept = default;

Node& Node::operator=(Node&& other) noexcept {
  if (this == &other) return *this;
  shutdown();
  parts_ = std::move(other.parts_);
  return *this;
}

// Before `parts_` goes, since handlers that are draining reach it through this object.
Node::~Node() { shutdown(); }

void Node::shutdown() {
  if (parts_) parts_->shut_down();
}

detail::NodeParts& Node::parts() const {
  if (!parts_) throw Error{ErrorCode::invalid, "the node has been moved from"};
  return *parts_;
}

void Node::start_functions(std::string_view queue, const WorkOptions& options,
                           detail::Handler handler) {
  actors::PoolOptions pool = detail::to_pool_options(queue, options);
  const auto services = parts().keep_warm(pool, options);
  parts().start_pool(std::move(pool), [handler = std::move(handler), services] {
    return std::make_unique<FunctionWorker>(handler, services);
  });
}

void Node::start_host(std::string_view queue, const HostOptions& options,
                      detail::ActorClass actors) {
  parts().start_host(queue, options, std::move(actors));
}

std::shared_ptr<detail::Client> Node::client() const { return parts().client; }

void Node::start_processes(std::string_view queue, const WorkOptions& options,
                           const std::string& name) {
  detail::find_process_handler(name);
  WorkOptions common = options;
  const auto recycling = std::make_shared<detail::Recycling>(
      std::string{queue},
      detail::Recycling::Limits{.jobs = std::exchange(common.recycle_after_jobs, {}),
                                .bytes = std::exchange(common.recycle_above_bytes, {})});
  actors::PoolOptions pool = detail::to_pool_options(queue, common);
  pool.shares_crashes = false;
  if (const auto broken = check(pool)) throw detail::to_public(*broken);
  // The thread waits for its child, so it must be given longer than the child is.
  pool.abandon_after = std::min(pool.abandon_after + std::chrono::seconds{5}, actors::longest_stop);
  parts().start_pool(std::move(pool), [name, recycling, stop_timeout = options.stop_timeout,
                                       link = parts().step_link()] {
    return std::make_unique<detail::ProcessWorker>(name, link, stop_timeout, recycling);
  });
}

void Node::add_batch(std::string_view queue, std::vector<std::string> bodies,
                     const JobOptions& options, std::vector<Job>& added) {
  std::vector<runtime::NewJob> jobs;
  jobs.reserve(bodies.size());
  for (std::string& body : bodies)
    jobs.push_back(detail::to_runtime(queue, std::move(body), options));
  for (const runtime::Added& job : parts().client->add_all(std::move(jobs)))
    added.push_back(Job{parts().client, runtime::to_string(job.id), job.existed});
}

std::optional<Job> Node::find(std::string_view id) const {
  auto parsed = runtime::parse_job_id(id);
  if (!parsed) throw detail::to_public(parsed.error());
  if (!parts().client->ask<runtime::JobInfo>(Query{runtime::ShowJob{*parsed}})) return std::nullopt;
  return Job{parts().client, runtime::to_string(*parsed)};
}

std::optional<Job> Node::find(std::string_view queue, std::string_view name) const {
  const auto found = parts().client->ask<runtime::Added>(
      Query{runtime::FindJob{std::string{queue}, std::string{name}}});
  if (!found) return std::nullopt;
  return Job{parts().client, runtime::to_string(found->id)};
}

QueueCounts Node::counts(std::string_view queue) const {
  const auto info =
      parts().client->ask<runtime::QueueInfo>(Query{runtime::ShowQueue{std::string{queue}}});
  return info ? detail::to_public(info->counts) : QueueCounts{};
}

void Node::configure(std::string_view queue, const QueueSettings& settings) {
  parts().client->ask<runtime::Done>(
      Command{runtime::Configure{std::string{queue}, detail::to_runtime(settings)}});
}

std::uint64_t Node::redrive(std::string_view queue, const JobFilter& filter) {
  return act_on_queue(*parts().client, queue, filter, runtime::Bulk::Action::redrive,
                      {runtime::Status::dead});
}

std::uint64_t Node::cancel(std::string_view queue, const JobFilter& filter) {
  using Is = runtime::Status;
  return act_on_queue(*parts().client, queue, filter, runtime::Bulk::Action::cancel,
                      {Is::scheduled, Is::ready, Is::running, Is::waiting});
}

void Node::pause(std::string_view queue, Pause what) {
  const runtime::Pause pause{.in = what != Pause::out, .out = what != Pause::in};
  parts().client->ask<runtime::Done>(Command{runtime::SetPause{std::string{queue}, pause}});
}

void Node::resume(std::string_view queue) {
  parts().client->ask<runtime::Done>(Command{runtime::SetPause{std::string{queue}, {}}});
}

TreeEntry Node::tree() const { return parts().node.tree(); }

bool Node::restart(std::string_view path) { return parts().node.restart(path); }

std::optional<std::uint16_t> Node::port() const { return parts().port; }

void Node::reload_certificates() {
  const auto& tls = parts().tls;
  if (!tls) throw Error{ErrorCode::invalid, "this node was started without TLS"};
  tls->reload();
}

std::optional<std::string> Node::cluster_address() const {
  const actors::Node& node = parts().node;
  for (const auto& member : node.cluster().members) {
    if (runtime::node_name(member.id) == node.id() && member.contact.address.port != 0) {
      return to_string(member.contact.address);
    }
  }
  return std::nullopt;
}

}  // namespace muster
