#include "actors/cluster/handshaker.hpp"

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
constexpr Millis handshaker_tick{100};

/// Returns whether there is enough to judge the caller by. That is at most a kilobyte.
Result<bool> read_greeting(Handshaker::Handshake& handshake) {
  std::array<char, 2048> bytes;
  const ssize_t size = ::recv(handshake.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  // As a load balancer's probe does, so there is nothing to complain of.
  if (size <= 0) return Error{ErrorCode::unavailable, ""};
  FrameReader reader;
  reader.feed(handshake.greeting.append(bytes.data(), size));
  auto first = reader.next();
  return !first || first->has_value();
}

}  // namespace

Handshaker::Handshaker(std::shared_ptr<const tls::Certificate> certificate, Descriptor listener,
                       std::function<void()> notify)
    : certificate_(std::move(certificate)),
      listener_(std::move(listener)),
      alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      notify_(std::move(notify)) {
  if (!alarm_ || (listener_ && fcntl(listener_.get(), F_SETFL, O_NONBLOCK) != 0))
    throw std::system_error{supervisors::last_error(), "cannot keep the cluster port"};
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

Handshaker::~Handshaker() {
  thread_.request_stop();
  eventfd_write(alarm_.get(), 1);
}

void Handshaker::add_dialled(const Address& dialled, Descriptor socket) {
  const std::lock_guard lock{mutex_};
  dialled_.push_back({std::move(socket), MutualTls{certificate_->context(), dialled.host}, dialled,
                      to_string(dialled), Clock{}.now() + handshake_within});
  eventfd_write(alarm_.get(), 1);
}

std::list<Handshaker::Handshake> Handshaker::take_ended() {
  const std::lock_guard lock{mutex_};
  return std::exchange(ended_, {});
}

void Handshaker::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const bool accepting = may_accept();
    std::vector<pollfd> sources{{alarm_.get(), POLLIN}, {accepting ? listener_.get() : -1, POLLIN}};
    for (const Handshake& handshake : shaking_) sources.push_back({handshake.socket.get(), POLLIN});
    poll(sources.data(), sources.size(),
         accepting && shaking_.empty() ? -1 : static_cast<int>(handshaker_tick.count()));

    auto source = sources.begin() + 2;
    for (auto next = shaking_.begin(); next != shaking_.end(); ++source) {
      const auto handshake = next++;
      if (Clock{}.now() >= handshake->deadline) {
        end(handshake, "its handshake took more than " + format_duration(handshake_within));
      } else if (source->revents != 0) {
        advance(handshake);
      }
    }
    if (sources[1].revents != 0) accept_one();
    if (eventfd_t count = 0; sources[0].revents != 0 && eventfd_read(alarm_.get(), &count) == 0) {
      std::unique_lock lock{mutex_};
      std::list<Handshake> dialled = std::exchange(dialled_, {});
      lock.unlock();
      while (!dialled.empty()) {
        shaking_.splice(shaking_.end(), dialled, dialled.begin());
        advance(std::prev(shaking_.end()));
      }
    }
  }
}

/// Those that the cluster actor has yet to take hold open files too.
bool Handshaker::may_accept() {
  const std::lock_guard lock{mutex_};
  const auto is_open = [](const Handshake& handshake) { return !handshake.refusal; };
  return Clock{}.now() >= accept_at_ &&
         std::cmp_less(std::ranges::count_if(ended_, is_open), max_handshakes);
}

void Handshaker::accept_one() {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  Descriptor socket{accept4(listener_.get(), address, &size, SOCK_CLOEXEC)};
  if (!socket) {
    // Without a free descriptor the listener stays ready, and trying again at once would spin.
    if (errno != EAGAIN && errno != ECONNABORTED) accept_at_ = Clock{}.now() + handshaker_tick;
    return;
  }
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  shaking_.push_back({.socket = std::move(socket),
                      .remote = host.data(),
                      .deadline = Clock{}.now() + handshake_within});
  if (certificate_) shaking_.back().tls.emplace(certificate_->context());
  const auto came_in = [](const Handshake& handshake) { return !handshake.dialled; };
  if (std::cmp_greater(std::ranges::count_if(shaking_, came_in), max_handshakes)) make_room();
}

/// At the cost of the address that has the most under way, so that it cannot keep others out.
void Handshaker::make_room() {
  std::map<std::string_view, std::size_t> counts;
  for (const Handshake& handshake : shaking_) counts[handshake.remote] += handshake.dialled ? 0 : 1;
  end(std::ranges::max_element(
          shaking_, {}, [&](const Handshake& handshake) { return counts[handshake.remote]; }),
      "more than " + std::to_string(max_handshakes) + " handshakes are under way");
}

void Handshaker::advance(Place handshake) {
  auto over = handshake->tls ? handshake->tls->shake_hands(handshake->socket.get())
                             : read_greeting(*handshake);
  if (!over) return end(handshake, std::move(over.error().message));
  if (*over) end(handshake, std::nullopt);
}

void Handshaker::end(Place handshake, std::optional<std::string> refusal) {
  if (refusal) handshake->socket = {};
  handshake->refusal = std::move(refusal);
  std::unique_lock lock{mutex_};
  ended_.splice(ended_.end(), shaking_, handshake);
  const bool first = ended_.size() == 1;
  lock.unlock();
  if (first) notify_();
}

}  // namespace muster::actors
