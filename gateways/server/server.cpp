// The first loop also accepts the connections, and deals them out. Each then stays with its loop.

#include "gateways/server/server.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <future>
#include <utility>

#include "gateways/server/descriptors.hpp"
#include "gateways/server/loop.hpp"

namespace muster::gateway {
namespace {

using boost::system::error_code;
using Loops = std::vector<std::unique_ptr<Loop>>;

constexpr int accepts_per_turn = 64;
constexpr std::chrono::milliseconds accept_pause{100};
/// How long a surplus connection keeps its place though others want it. A probe needs no more.
constexpr std::chrono::milliseconds surplus_stay{25};
/// A loop gets so many in a row. A few clients are quicker on one, which wakes no other for them.
constexpr std::size_t connections_per_deal = 4;

Loops make_loops(Port& port) {
  Loops loops(loops_per_port());
  for (auto& loop : loops) loop = std::make_unique<Loop>(port);
  return loops;
}

class Server final : public actors::Service {
 public:
  Server(int listening_socket, Host host, std::shared_ptr<actors::Broker> broker,
         std::chrono::milliseconds send_timeout, WireProtocol wire)
      : port_{std::move(wire), std::move(host), std::move(broker), send_timeout,
              [this] { for_each_loop(&Loop::review); }},
        listener_(first_.io(), listening_socket) {}

  ~Server() override { listener_.release(); }

  void run() override {
    await_clients();
    std::vector<std::future<void>> others;
    abort_on_failure([&] {
      for (std::size_t i = 1; i < loops_.size(); ++i) {
        others.push_back(std::async(std::launch::async,
                                    [this, i] { abort_on_failure([&] { loops_[i]->run(); }); }));
      }
      first_.run();
    });
    for (std::future<void>& other : others) other.get();
  }

  /// By way of the first loop, so that no other is dealt a connection after it has drained.
  void drain() override {
    asio::post(first_.io(), [this] {
      draining_ = true;
      for_each_loop(&Loop::drain);
    });
  }

  void abort() override { for_each_loop(&Loop::abort); }

 private:
  void for_each_loop(void (Loop::*act)()) {
    for (const auto& loop : loops_) (*loop.*act)();
  }

  void abort_on_failure(const std::function<void()>& work) try { work(); } catch (...) {
    abort();
    throw;
  }

  void await_clients() {
    listener_.async_wait(asio::posix::stream_descriptor::wait_read, [this](error_code error) {
      if (error) throw boost::system::system_error{error, "waiting for clients"};
      if (!draining_) accept_clients();
    });
  }

  void accept_clients() {
    for (int i = 0; i < accepts_per_turn; ++i) {
      if (const auto until = make_spare_room()) return pause_accepting(*until);
      // Asio's own accept lacks SOCK_CLOEXEC, and child processes must not inherit connections.
      tcp::endpoint peer;
      auto size = static_cast<socklen_t>(peer.capacity());
      const int descriptor = accept4(listener_.native_handle(), peer.data(), &size, SOCK_CLOEXEC);
      if (descriptor >= 0) {
        deal({supervisors::Descriptor{descriptor}, peer});
      } else if (errno == EAGAIN) {
        break;
      } else if (errno != ECONNABORTED && errno != EINTR) {
        // Without a free descriptor the listener stays ready, and trying again at once would spin.
        port_.warn_sparingly("cannot accept connections: " +
                             std::generic_category().message(errno));
        return pause_accepting(SteadyClock::now() + accept_pause);
      }
    }
    await_clients();
  }

  void pause_accepting(Loop::Time until) {
    accept_timer_.expires_at(until);
    accept_timer_.async_wait([this](error_code) { await_clients(); });
  }

  [[nodiscard]] bool is_full() const {
    return host_.buffers->connections - first_.surplus().size() >= host_.max_connections;
  }

  /// Frees a spare place, if the next client will need one. Returns when it can, if not yet.
  std::optional<Loop::Time> make_spare_room() {
    const auto& surplus = first_.surplus();
    if (!is_full() || surplus.empty() || surplus.size() < host_.spare_connections)
      return std::nullopt;
    const auto [oldest, since] = *surplus.begin();
    if (SteadyClock::now() < since + surplus_stay) return since + surplus_stay;
    first_.evict(oldest);
    return std::nullopt;
  }

  void deal(Newcomer newcomer) {
    newcomer.surplus = is_full();
    if (newcomer.surplus) {
      ++host_.traffic->rejected;
      port_.warn_sparingly("refusing connections: " + host_.too_many_clients());
      if (host_.spare_connections == 0) return port_.turn_away(newcomer.socket.get());
    }
    newcomer.id = ClientId{++host_.traffic->accepted};
    const auto deals = [](const auto& loop) { return loop->load() / connections_per_deal; };
    Loop& loop = newcomer.surplus ? first_ : **std::ranges::min_element(loops_, {}, deals);
    loop.adopt(std::move(newcomer));
  }

  Port port_;
  const Host& host_ = port_.host;
  const Loops loops_ = make_loops(port_);
  Loop& first_ = *loops_.front();
  asio::steady_timer accept_timer_{first_.io()};
  /// After all that can throw, so that a failed start does not close the borrowed socket.
  asio::posix::stream_descriptor listener_;
  bool draining_ = false;
};

}  // namespace

std::unique_ptr<actors::Service> make_server(int listening_socket, Host host,
                                             std::shared_ptr<actors::Broker> broker,
                                             std::chrono::milliseconds send_timeout,
                                             WireProtocol wire) {
  // A server that is started again counts from nothing.
  host.traffic = std::make_shared<Traffic>();
  host.buffers = std::make_shared<Buffers>();
  return std::make_unique<Server>(listening_socket, std::move(host), std::move(broker),
                                  send_timeout, std::move(wire));
}

}  // namespace muster::gateway
