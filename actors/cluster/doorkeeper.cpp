#include "actors/cluster/doorkeeper.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "actors/clock.hpp"
#include "actors/cluster/peer_protocol.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis handshake_within{3000};
constexpr std::size_t max_handshakes = 64;
constexpr Millis doorkeeper_tick{100};

/// Returns whether there is enough to judge the caller by. That is at most a kilobyte.
Result<bool> read_greeting(Doorkeeper::Visit& visit) {
  std::array<char, 2048> bytes;
  const ssize_t size = ::recv(visit.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  // As a load balancer's probe does, so there is nothing to complain of.
  if (size <= 0) return Error{ErrorCode::unavailable, ""};
  FrameReader reader;
  reader.feed(visit.greeting.append(bytes.data(), size));
  auto first = reader.next();
  return !first || first->has_value();
}

}  // namespace

Doorkeeper::Doorkeeper(std::shared_ptr<const tls::Certificate> certificate, Descriptor listener,
                       std::function<void()> ring)
    : certificate_(std::move(certificate)),
      listener_(std::move(listener)),
      alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      ring_(std::move(ring)) {
  if (!alarm_ || (listener_ && fcntl(listener_.get(), F_SETFL, O_NONBLOCK) != 0))
    throw std::system_error{supervisors::last_error(), "cannot keep the cluster port"};
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

Doorkeeper::~Doorkeeper() {
  thread_.request_stop();
  eventfd_write(alarm_.get(), 1);
}

void Doorkeeper::introduce(const Address& dialled, Descriptor socket) {
  const std::lock_guard lock{mutex_};
  introduced_.push_back({std::move(socket), MutualTls{certificate_->context(), dialled.host},
                         dialled, to_string(dialled), Clock{}.now() + handshake_within});
  eventfd_write(alarm_.get(), 1);
}

std::list<Doorkeeper::Visit> Doorkeeper::take_visits() {
  const std::lock_guard lock{mutex_};
  return std::exchange(ended_, {});
}

void Doorkeeper::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const bool accepting = may_accept();
    std::vector<pollfd> sources{{alarm_.get(), POLLIN}, {accepting ? listener_.get() : -1, POLLIN}};
    for (const Visit& visit : shaking_) sources.push_back({visit.socket.get(), POLLIN});
    poll(sources.data(), sources.size(),
         accepting && shaking_.empty() ? -1 : static_cast<int>(doorkeeper_tick.count()));

    auto source = sources.begin() + 2;
    for (auto next = shaking_.begin(); next != shaking_.end(); ++source) {
      const auto visit = next++;
      if (Clock{}.now() >= visit->deadline) {
        end(visit, "its handshake took more than " + format_duration(handshake_within));
      } else if (source->revents != 0) {
        advance(visit);
      }
    }
    if (sources[1].revents != 0) accept_one();
    if (eventfd_t rung = 0; sources[0].revents != 0 && eventfd_read(alarm_.get(), &rung) == 0) {
      std::unique_lock lock{mutex_};
      std::list<Visit> dialled = std::exchange(introduced_, {});
      lock.unlock();
      while (!dialled.empty()) {
        shaking_.splice(shaking_.end(), dialled, dialled.begin());
        advance(std::prev(shaking_.end()));
      }
    }
  }
}

/// Those that the cluster actor has yet to take hold open files too.
bool Doorkeeper::may_accept() {
  const std::lock_guard lock{mutex_};
  const auto is_open = [](const Visit& visit) { return !visit.refusal; };
  return Clock{}.now() >= accept_at_ &&
         std::cmp_less(std::ranges::count_if(ended_, is_open), max_handshakes);
}

void Doorkeeper::accept_one() {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  Descriptor socket{accept4(listener_.get(), address, &size, SOCK_CLOEXEC)};
  if (!socket) {
    // Without a free descriptor the listener stays ready, and trying again at once would spin.
    if (errno != EAGAIN && errno != ECONNABORTED) accept_at_ = Clock{}.now() + doorkeeper_tick;
    return;
  }
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  shaking_.push_back({.socket = std::move(socket),
                      .remote = host.data(),
                      .deadline = Clock{}.now() + handshake_within});
  if (certificate_) shaking_.back().tls.emplace(certificate_->context());
  const auto came_in = [](const Visit& visit) { return !visit.dialled; };
  if (std::cmp_greater(std::ranges::count_if(shaking_, came_in), max_handshakes)) make_room();
}

/// At the cost of the address that has the most under way, so that it cannot keep others out.
void Doorkeeper::make_room() {
  std::map<std::string_view, std::size_t> counts;
  for (const Visit& visit : shaking_) counts[visit.remote] += visit.dialled ? 0 : 1;
  end(std::ranges::max_element(shaking_, {},
                               [&](const Visit& visit) { return counts[visit.remote]; }),
      "more than " + std::to_string(max_handshakes) + " handshakes are under way");
}

void Doorkeeper::advance(Place visit) {
  auto over = visit->tls ? visit->tls->shake_hands(visit->socket.get()) : read_greeting(*visit);
  if (!over) return end(visit, std::move(over.error().message));
  if (*over) end(visit, std::nullopt);
}

void Doorkeeper::end(Place visit, std::optional<std::string> refusal) {
  if (refusal) visit->socket = {};
  visit->refusal = std::move(refusal);
  std::unique_lock lock{mutex_};
  ended_.splice(ended_.end(), shaking_, visit);
  const bool first = ended_.size() == 1;
  lock.unlock();
  if (first) ring_();
}

}  // namespace muster::actors
