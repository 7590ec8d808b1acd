#include "actors/node/node.hpp"

#include <spdlog/spdlog.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "actors/cluster/tree_requests.hpp"
#include "actors/node/children.hpp"
#include "actors/node/node_tree.hpp"
#include "actors/node/opening.hpp"
#include "actors/node/tree_view.hpp"
#include "actors/system.hpp"
#include "muster/supervisors/root.hpp"
#include "runtime/model/limits.hpp"

namespace muster::actors {

using namespace runtime;
using supervisors::Root;

struct Node::Impl {
  explicit Impl(const NodeOptions& options)
      : port(options.cluster ? std::make_optional<ClusterPort>(*options.cluster) : std::nullopt),
        system(make_actor_system(port ? Networking::on : Networking::off)),
        context(open_context(options, port ? &*port : nullptr)),
        name(node_name(context->identity.node)) {}

  ~Impl() { stop(); }

  void start(const NodeOptions& options) {
    std::function<Descriptor()> open_port;
    if (port) {
      open_port = [this] { return port->open(); };
      if (context->storage) {
        context->membership.announce({port->advertised(), options.cluster->client_port},
                                     options.cluster->voters);
      }
    }
    context->retire = [this](const std::string& reason) {
      if (!stopping && give_reason(reason))
        context->registry->find_supervisor("").actor().ask_to_stop();
    };
    context->restart_process = [this, restart = options.restart_process] {
      if (restart && !stopping) restart();
    };
    const auto on_end = [this, on_failure = options.on_failure](const supervisors::Exit&) {
      if (stopping) return;
      give_reason("its supervision tree gave up");
      close_calls();
      if (on_failure) on_failure();
    };
    auto tree =
        node_tree(*context, open_port, gateways, pools, options.has_services ? &services : nullptr);
    auto started = Root::start(*system, std::move(tree),
                               {.name = "guardian",
                                .registry = context->registry,
                                .on_event = [](const auto& event) { log_event(view_event(event)); },
                                .on_end = on_end});
    require_running();
    if (!started)
      throw std::runtime_error{"the node cannot start: " +
                               view_failure(started.failure()).message()};
    root.emplace(std::move(*started));
  }

  /// A member does not wait for the others to be up: they may be waiting for it.
  void wait_until_ready(const NodeOptions& options) {
    if (!context->storage) return;
    const NodeId self = context->identity.node;
    const Roster roster = context->membership.roster();
    const bool alone =
        std::ranges::count(roster.members, self, &Member::id) == std::ssize(roster.members);
    while (alone && std::holds_alternative<Error>(context->calls->ask(CountAll{}))) {
      require_running();
      spdlog::info("still replaying the log");
    }
    if (!port || (!alone && roster.find(self) != nullptr)) return;
    std::vector<Address> addresses;
    for (const Member& member : roster.members) addresses.push_back(member.contact.address);
    const std::string need = "it must reach a majority of the members, at " + to_string(addresses);
    for (Instant deadline = Clock{}.now() + options.cluster->join_within;
         !context->membership.wait_until_enrolled(Millis{100});) {
      require_running();
      if (options.on_waiting) options.on_waiting("waiting to be enrolled: " + need);
      if (Clock{}.now() < deadline) continue;
      const std::string fault = "the cluster has not enrolled this node: " + need;
      if (!options.on_waiting) throw std::runtime_error{fault + ". Once it can, start it again"};
      spdlog::warn("{}", fault);
      deadline += options.cluster->join_within;
    }
    // Whoever sees it ready may take the next node down, and its vote must count by then.
    while (options.on_waiting && !votes_where_placed()) {
      require_running();
      options.on_waiting("waiting for its copies of the shards");
      std::this_thread::sleep_for(Millis{50});
    }
  }

  [[nodiscard]] bool votes_where_placed() const {
    const NodeId self = context->identity.node;
    const ClusterStatus status = context->membership.status();
    for (ShardId shard = 0; shard < context->identity.shards; ++shard) {
      if (std::ranges::count(context->membership.target(shard).voters, self) >
          std::ranges::count(status.shards[shard].voters, self))
        return false;
    }
    return true;
  }

  /// A founder whose disk was wiped founds again. Its former peers dial it several times a second,
  /// which stops it, and that should be before it has answered for any job.
  void listen_for_former_peers() const {
    if (!founding || !port || is_loopback(port->advertised().host)) return;
    std::this_thread::sleep_for(std::chrono::seconds{2});
    require_running();
  }

  void require_running() const {
    const std::lock_guard lock{reason_mutex};
    if (end_reason) throw std::runtime_error{"the node cannot start: " + *end_reason};
  }

  /// Only the first reason counts. Returns whether this is it.
  bool give_reason(const std::string& reason) {
    const std::lock_guard lock{reason_mutex};
    if (end_reason) return false;
    end_reason = reason;
    spdlog::critical("the node is stopping: {}", reason);
    return true;
  }

  /// Once the tree has ended: answers every call, present and future.
  void close_calls() {
    context->calls->close();
    if (context->stopped_router) context->stopped_router->abandon();
  }

  [[nodiscard]] bool stop_branch(const std::string& id) const {
    return static_cast<bool>(find_branch(*context->registry, node_child_id).terminate_child(id));
  }

  void stop(const std::function<void()>& last_calls = {}) {
    stopping = true;
    const std::lock_guard lock{stop_mutex};
    if (last_calls && stop_branch("pools") && stop_branch("services")) last_calls();
    if (root) root->stop();
    close_calls();
    context->transport.disconnect_all();
    context->storage.reset();
    context->folder.reset();
  }

  // The port comes first: if it is taken, the data folder is neither made nor recovered in vain.
  std::optional<ClusterPort> port;
  std::shared_ptr<caf::actor_system> system;
  std::unique_ptr<NodeContext> context;
  std::string name;
  bool founding = context->membership.roster().members.empty();
  KeptChildren gateways{"gateways"};
  KeptChildren services{"services"};
  KeptChildren pools{"pools"};
  std::optional<Root> root;
  std::mutex stop_mutex;
  std::atomic<bool> stopping = false;
  mutable std::mutex reason_mutex;
  std::optional<std::string> end_reason;
};

Node::Node(const NodeOptions& options) : impl_(std::make_unique<Impl>(options)) {
  try {
    impl_->start(options);
  } catch (const std::runtime_error&) {
    if (!options.data || !DataFolder::is_suspect(*options.data)) throw;
    // A replica has met damage. Opening the folder again finds out what, and may repair it.
    impl_.reset();
    impl_ = std::make_unique<Impl>(options);
    impl_->start(options);
  }
  impl_->wait_until_ready(options);
  impl_->listen_for_former_peers();
}

Node::~Node() = default;

void Node::stop(const std::function<void()>& last_calls) { impl_->stop(last_calls); }

std::optional<std::string> Node::failure() const {
  const std::lock_guard lock{impl_->reason_mutex};
  return impl_->end_reason;
}

const std::string& Node::id() const { return impl_->name; }

std::shared_ptr<Broker> Node::broker() const { return impl_->context->calls; }

void Node::catch_up() {
  // Any entry fires a slice of its shard's timers, even one that names no job. A full slice
  // shows in the counts, and may have left more.
  Bulk nothing{Bulk::Action::enqueue};
  for (ShardId shard = 0; shard < impl_->context->identity.shards; ++shard) {
    nothing.jobs.push_back({JobId{.shard = shard}});
  }
  const auto count = [this] {
    const Reply totals = broker()->ask(CountAll{});
    return std::holds_alternative<Totals>(totals) ? std::get<Totals>(totals).counts.jobs
                                                  : StatusCounts{}.jobs;
  };
  const auto near = [](std::uint64_t a, std::uint64_t b) {
    return std::max(a, b) - std::min(a, b) < limits::slice / 2;
  };
  for (auto before = count();;) {
    broker()->ask(nothing);
    const auto after = count();
    if (std::ranges::equal(std::exchange(before, after), after, near)) return;
  }
}

void Node::add_gateway(std::string id, ServiceFactory make) {
  impl_->gateways.add(*impl_->context->registry, service_child(std::move(id), std::move(make)));
}

void Node::add_pool(const supervisors::ChildSpec& pool) {
  impl_->pools.add(*impl_->context->registry, pool);
}

void Node::add_service(const supervisors::ChildSpec& service) {
  impl_->services.add(*impl_->context->registry, service);
}

bool Node::remove_pool(const std::string& id) {
  return impl_->pools.remove(*impl_->context->registry, id);
}

bool Node::remove_service(const std::string& id) {
  return impl_->services.remove(*impl_->context->registry, id);
}

supervisors::TreeEntry Node::tree() const { return view_tree(*impl_->context->registry); }

bool Node::restart(std::string_view path) { return kill_actor(*impl_->context->registry, path); }

ClusterStatus Node::cluster() const { return impl_->context->membership.status(); }

void Node::all_trees(std::function<void(std::vector<NodeTree>)> done) const {
  const NodeContext& context = *impl_->context;
  std::vector<NodeTree> trees{{context.identity.node, context.worker, tree()}};
  for (const Member& member : context.membership.roster().members) {
    if (member.id != context.identity.node) trees.push_back({member.id});
  }
  auto gather = [trees = std::move(trees),
                 done = std::move(done)](TreeRequest::Answers answers) mutable {
    for (auto& [node, peer] : answers) {
      const auto member = std::ranges::find(trees, node, &NodeTree::node);
      NodeTree& entry = member != trees.end() ? *member : trees.emplace_back();
      entry = {node, peer.worker, std::move(peer.answer.tree)};
    }
    for (NodeTree& each : trees) {
      if (each.tree && trees.size() > 1) qualify_paths(*each.tree, short_node_name(each.node));
    }
    done(std::move(trees));
  };
  context.transport.ask_peers(std::make_shared<TreeRequest>("", std::nullopt, std::move(gather)));
}

void Node::restart_anywhere(std::string_view path, std::function<void(bool)> done) {
  const std::string node{path.substr(0, path.find('/'))};
  if (node.size() < 8 || node.find_first_not_of("0123456789abcdef") != node.npos)
    return done(restart(path));
  const std::string below{path == node ? node_child_id : path.substr(node.size() + 1)};
  if (id().starts_with(node)) return done(restart(below));
  impl_->context->transport.ask_peers(std::make_shared<TreeRequest>(
      node, below, [done = std::move(done)](const TreeRequest::Answers& answers) {
        done(!answers.empty() && answers.begin()->second.answer.restarted);
      }));
}

}  // namespace muster::actors
