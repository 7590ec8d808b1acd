// The cluster actor is a broker of CAF's I/O module: it runs on the multiplexer's thread, and owns
// the connections to all peers. It frames its own messages, where CAF's remote actors would put
// them in CAF's encoding, trust any length, buffer without bound, and let no connection be closed.

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/system_messages.hpp>
#include <caf/send.hpp>

#include "actors/cluster/dialler.hpp"
#include "actors/cluster/handshaker.hpp"
#include "actors/cluster/links.hpp"
#include "actors/cluster/tree_requests.hpp"
#include "actors/halt.hpp"
#include "actors/node/children.hpp"
#include "actors/node/messages.hpp"
#include "actors/node/tree_view.hpp"
#include "muster/supervisors/reasons.hpp"

namespace muster::actors {
namespace {

using namespace runtime;
using caf::io::connection_handle;
using TickAtom = caf::atom_constant<caf::atom("tick")>;
using RosterAtom = caf::atom_constant<caf::atom("roster")>;
using HandshakesAtom = caf::atom_constant<caf::atom("handshakes")>;
using KillAtom = caf::atom_constant<caf::atom("kill")>;

constexpr const char* child_id = "cluster";
constexpr Millis time_to_answer{50};
constexpr Millis tick_interval{250};
constexpr Millis quick_tick_interval{5};
constexpr Millis hand_over_within{3000};
constexpr std::size_t least_read_bytes = 16 << 10;
constexpr std::size_t read_bytes = 128 << 10;

class ClusterActor final : public caf::io::broker, Links::Host {
 public:
  ClusterActor(caf::actor_config& config, NodeContext* context, Descriptor* listener)
      : broker(config),
        context_(*context),
        membership_(context->membership),
        listener_(std::move(*listener)),
        streams_(context->transport.streams()),
        links_(context->identity, context->worker, membership_, streams_, *this,
               context->election_timeout),
        dialler_(bound_address(listener_)) {
    supervisors::keep_exception_text(*this);
  }

  caf::behavior make_behavior() override {
    if (context_.certificate || listener_) {
      handshaker_.emplace(context_.certificate, std::move(listener_), [self = caf::actor{this}] {
        caf::anon_send(self, HandshakesAtom::value);
      });
    }
    context_.transport.connect(Transport::cluster, caf::actor{this});
    set_exit_handler([this](const caf::exit_msg&) { begin_handover(); });
    tick();
    return {[this](HandshakesAtom) { adopt_handshakes(); },
            [this](const caf::io::new_data_msg& data) {
              // CAF fills its buffer with zeros before each read, so it is only as large as it must
              // be.
              configure_read(data.handle, caf::io::receive_policy::at_most(std::clamp(
                                              8 * data.buf.size(), least_read_bytes, read_bytes)));
              note_polled(data.handle);
              take_in(data.handle.id(), {data.buf.data(), data.buf.size()});
            },
            [this](const caf::io::data_transferred_msg& sent) {
              streams_.written(sent.handle.id(), sent.written);
              note_polled(sent.handle);
            },
            [this](const caf::io::connection_closed_msg& message) {
              // CAF calls this before it closes the socket, and goes on writing to it. If the peer
              // takes nothing, that would keep the buffer, and the process from exiting.
              ::shutdown(static_cast<int>(message.handle.id()), SHUT_RDWR);
              just_added_.erase(message.handle.id());
              links_.closed(message.handle.id());
              settle();
            },
            [this](const Mail& /*nudge*/) { settle(); },
            [this](std::shared_ptr<TreeRequest>& request) {
              tree_requests_.start(std::move(request), links_, now());
              settle();
            },
            [this](KillAtom, const std::string& path) { kill_actor(*context_.registry, path); },
            [this](RosterAtom) { changes_roster_ = false; },
            [this](TickAtom, std::uint64_t number) {
              if (number == ticks_) tick();
            }};
  }

  void on_exit() override {
    handshaker_.reset();
    tree_requests_ = {};
    links_.close_all();
  }

  /// CAF's own version skips the step that closes the mailbox. Mail to a dead broker would pile up
  /// there: a tree request would get no answer, and a late tick would keep its sender, this, for
  /// ever.
  bool cleanup(caf::error&& reason, caf::execution_unit* host) override {
    streams_.close_all();
    close_all();
    // NOLINTNEXTLINE(bugprone-parent-virtual-call)
    return scheduled_actor::cleanup(std::move(reason), host);
  }

 private:
  /// CAF never frees a socket that is closed before its multiplexer has polled it. So until an
  /// event has come for a socket it is only shut down, and CAF then closes it when it reads its
  /// end. If CAF has bytes to write to it, which that would lose, the close is put off instead.
  enum class JustAdded : std::uint8_t { idle, writing, closing };

  void tick() {
    links_.expire(now());
    tree_requests_.expire(now());
    for (auto& [address, socket] : dialler_.take_connected(now())) {
      if (!context_.certificate) {
        adopt(std::move(socket), address);
      } else if (shaking_hands_.insert(address).second) {
        handshaker_->add_dialled(address, std::move(socket));
      }
    }
    review_certificates();
    if (now() >= report_at_) {
      links_.report();
      report_at_ = now() + tick_interval;
    }
    change_roster();
    const bool has_peers = dial_members();
    settle();
    // A node on its own has nothing to do until something changes.
    if (hand_over_by_ || dialler_.expects_news(now())) {
      tick_within(quick_tick_interval);
    } else if (has_peers || !links_.empty() || membership_.roster_change()) {
      tick_within(tick_interval);
    }
  }

  void tick_within(Millis wait) {
    if (tick_at_ > now() && tick_at_ <= now() + wait) return;
    tick_at_ = now() + wait;
    delayed_send(this, wait, TickAtom::value, ++ticks_);
  }

  /// After every event: passes on what it has brought, and takes on what the sockets have refused.
  void settle() {
    if (const std::uint64_t revision = membership_.revision(); revision != revision_) {
      revision_ = revision;
      links_.report();
      context_.transport.nudge_replicas();
      tick_within(quick_tick_interval);
      if (membership_.roster().has_removed(context_.identity.node)) {
        retire("it has been removed from its cluster. Its data folder is of no more use");
      }
      if (membership_.level() > membership_.supports())
        retire(beyond_support(membership_.level(), membership_.supports()));
    }
    Executor::LentThread thread{Executor::Work::brief};
    context_.transport.deliver(std::exchange(arrived_, {}));
    thread.run();
    for (const auto& [id, overflow] : streams_.take_overflow()) write_when_ready(id, overflow);
    if (hand_over_by_ && (now() >= *hand_over_by_ || (handed_over() && let_go_of_just_added())))
      quit(supervisors::shutdown_reason());
  }

  /// Returns whether none is left.
  bool let_go_of_just_added() {
    for (const auto& [id, state] : just_added_) {
      if (state == JustAdded::idle) cut_off(id);
    }
    return just_added_.empty();
  }

  /// Returns whether there are other members.
  bool dial_members() {
    std::vector<Address> addresses;
    bool all_up = true;
    for (const ClusterStatus::Member& member : membership_.status().members) {
      if (member.id == context_.identity.node) continue;
      addresses.push_back(member.contact.address);
      all_up &= member.up;
      // A name that was out of date may have led to another member, whose connection is of use.
      if (!member.up && links_.has_dialled(member.contact.address)) {
        std::ranges::copy(dialler_.addresses_of(member.contact.address, now()),
                          std::back_inserter(addresses));
      }
    }
    // The roster's addresses may be out of date, and only a majority that has met can correct them.
    for (const Address& seed : context_.seeds) {
      if (all_up || seed == context_.advertised || std::ranges::count(addresses, seed) > 0)
        continue;
      std::ranges::copy(dialler_.addresses_of(seed, now()), std::back_inserter(addresses));
    }
    for (const Address& address : addresses) {
      // Its former self, before a loss of its disk, may be listed at its address.
      if (address != context_.advertised && !links_.has_dialled(address) &&
          !shaking_hands_.contains(address))
        dialler_.dial(address, now());
    }
    return !addresses.empty();
  }

  ConnectionId adopt(Descriptor socket, std::optional<Address> dialled,
                     std::optional<MutualTls> tls = std::nullopt) {
    const connection_handle handle = add_scribe(socket.release());
    just_added_[handle.id()] = JustAdded::idle;
    configure_read(handle, caf::io::receive_policy::at_most(read_bytes));
    ack_writes(handle, true);
    limit_unsent(static_cast<int>(handle.id()));
    std::string remote = dialled ? to_string(*dialled) : remote_addr(handle);
    links_.opened(handle.id(), std::move(dialled), std::move(remote), now(), std::move(tls));
    tick_within(tick_interval);
    settle();
    return handle.id();
  }

  void adopt_handshakes() {
    for (Handshaker::Handshake& handshake : handshaker_->take_ended()) {
      if (handshake.dialled) shaking_hands_.erase(*handshake.dialled);
      if (handshake.refusal) {
        links_.complain(handshake.remote, *handshake.refusal);
        tick_within(tick_interval);
        continue;
      }
      const ConnectionId id = adopt(std::move(handshake.socket), std::move(handshake.dialled),
                                    std::move(handshake.tls));
      take_in(id, handshake.greeting);
    }
  }

  void take_in(ConnectionId id, std::string_view bytes) try {
    links_.received(id, bytes, now());
    settle();
  } catch (const StorageFault& fault) {
    actors::halt(context_, fault);
  }

  /// A peer does not keep its connection beyond its certificate's life, or its authority's.
  void review_certificates() {
    if (!context_.certificate) return;
    for (const auto& [id, why] : streams_.review(context_.certificate->context(), now()))
      links_.drop(id, why, true);
  }

  void change_roster() {
    auto command = changes_roster_ ? std::nullopt : membership_.roster_change();
    if (!command) return;
    changes_roster_ = true;
    Call call{.done = [self = caf::actor{this}](const std::vector<Reply>& replies) {
      if (const auto* error = std::get_if<Error>(&replies.front())) {
        spdlog::warn("cannot update the roster yet: {}", error->message);
      }
      caf::anon_send(self, RosterAtom::value);
    }};
    call.operations.emplace_back(std::move(*command));
    context_.calls->submit(std::move(call));
  }

  /// The replicas see that the node is draining, and each that leads hands over.
  void begin_handover() {
    if (hand_over_by_) return;
    hand_over_by_ = now() + hand_over_within;
    const ClusterStatus status = membership_.status();
    for (ShardId shard = 0; shard < context_.identity.shards; ++shard) {
      if (status.shards[shard].leader == context_.identity.node) led_.push_back(shard);
    }
    membership_.begin_draining();
    settle();
  }

  /// Until another leads, this node's vote may be needed.
  [[nodiscard]] bool handed_over() const {
    const ClusterStatus status = membership_.status();
    return std::ranges::all_of(led_, [&](ShardId id) {
      const ClusterStatus::Shard& shard = status.shards[id];
      const auto could_lead = [&](const ClusterStatus::Member& member) {
        return member.up && !member.draining && std::ranges::count(shard.voters, member.id) > 0;
      };
      return (shard.leader && shard.leader != context_.identity.node) ||
             std::ranges::none_of(status.members, could_lead);
    });
  }

  void write_when_ready(ConnectionId id, std::string_view bytes) {
    const auto handle = connection_handle::from_int(id);
    write(handle, bytes.size(), bytes.data());
    flush(handle);
    if (const auto added = just_added_.find(id); added != just_added_.end())
      added->second = JustAdded::writing;
  }

  void note_polled(connection_handle handle) {
    const auto added = just_added_.extract(handle.id());
    if (added && added.mapped() == JustAdded::closing) close(handle);
  }

  void hang_up(ConnectionId id, std::string_view rest) override {
    const auto handle = connection_handle::from_int(id);
    if (!valid(handle)) return;
    if (!rest.empty()) write_when_ready(id, rest);
    const auto added = just_added_.find(id);
    if (added == just_added_.end()) {
      close(handle);
    } else if (added->second == JustAdded::idle) {
      cut_off(id);
    } else {
      added->second = JustAdded::closing;
    }
  }

  void cut_off(ConnectionId id) override {
    const auto handle = connection_handle::from_int(id);
    if (!valid(handle)) return;
    ::shutdown(static_cast<int>(id), SHUT_RDWR);
    if (!just_added_.contains(id)) close(handle);
  }

  void deliver(NodeId from, PeerMessage message) override {
    if (auto* envelope = std::get_if<Envelope>(&message)) {
      envelope->from = from;
      arrived_.push_back(std::move(*envelope));
    } else if (const auto* question = std::get_if<TreeQuestion>(&message)) {
      TreeAnswer answer{question->number};
      if (question->restart) {
        answer.restarted = kill_for_peer(*question->restart);
      } else {
        answer.tree = view_tree(*context_.registry);
      }
      links_.send(from, answer);
    } else if (auto* answer = std::get_if<TreeAnswer>(&message)) {
      tree_requests_.answered(from, std::move(*answer));
    }
  }

  /// A kill that takes this actor with it would also take the answer, so that goes out first.
  bool kill_for_peer(const std::string& path) {
    if (!is_at_or_above(path, child_id)) return kill_actor(*context_.registry, path);
    delayed_send(this, time_to_answer, KillAtom::value, path);
    return true;
  }

  void retire(const std::string& reason) override { context_.retire(reason); }

  static Instant now() { return Clock{}.now(); }

  NodeContext& context_;
  Membership& membership_;
  Descriptor listener_;
  PeerStreams& streams_;
  Links links_;
  Dialler dialler_;
  std::optional<Handshaker> handshaker_;
  std::set<Address> shaking_hands_;
  std::map<ConnectionId, JustAdded> just_added_;
  TreeRequests tree_requests_;
  std::vector<Envelope> arrived_;
  std::uint64_t revision_ = 0;
  std::uint64_t ticks_ = 0;
  Instant tick_at_;
  Instant report_at_;
  bool changes_roster_ = false;
  std::optional<Instant> hand_over_by_;
  std::vector<ShardId> led_;
};

/// CAF's own `spawn_broker` takes only functions.
caf::actor spawn_broker(caf::actor_system& system, NodeContext& context, Descriptor& listener) {
  caf::actor_config config{&system.middleman().backend()};
  return system.spawn_class<ClusterActor, caf::no_spawn_options>(config, &context, &listener);
}

}  // namespace

supervisors::ChildSpec cluster_child(NodeContext& context, std::function<Descriptor()> open_port) {
  const auto start = [&context,
                      open_port = std::move(open_port)](const supervisors::ChildContext& child) {
    Descriptor listener = open_port();
    return spawn_broker(child.system, context, listener);
  };
  // Its predecessor's port may take a moment to close.
  const supervisors::Backoff backoff{
      .min = Millis{10}, .max = Millis{1000}, .prompt_restarts = 1, .max_restarts = 30};
  return supervisors::worker(child_id, start,
                             {.abandon_after = supervisors::forever, .backoff = backoff});
}

}  // namespace muster::actors
