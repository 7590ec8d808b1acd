#include "actors/cluster/introduction.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "actors/clock.hpp"
#include "actors/cluster/sockets.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis answer_within{2000};
constexpr Millis retry_after{200};

Result<PeerMessage> receive(const Descriptor& socket, FrameReader& reader) {
  for (std::array<char, 4096> bytes{};;) {
    auto message = reader.next();
    if (!message) return message.error();
    if (*message) return std::move(**message);
    const ssize_t size = ::recv(socket.get(), bytes.data(), bytes.size(), 0);
    if (size <= 0)
      return Error{ErrorCode::unavailable, "it does not answer as a Muster cluster port would"};
    reader.feed({bytes.data(), static_cast<std::size_t>(size)});
  }
}

/// An error other than UNAVAILABLE will not go away by waiting.
Result<Introduction> ask(const Address& address, const Address& own) {
  auto socket = connect_to(address, answer_within);
  if (!socket) return socket.error();
  // The line end makes a RESP port, which is an easy one to give by mistake, answer at once.
  const std::string hello = preamble() + frame(Hello{}) + "\r\n";
  ::send(socket->get(), hello.data(), hello.size(), MSG_NOSIGNAL);

  FrameReader reader;
  auto first = receive(*socket, reader);
  if (!first) return first.error();
  if (const auto* refusal = std::get_if<Refusal>(&*first))
    return Error{ErrorCode::unavailable, refusal->reason};
  reader.allow_large_frames();
  auto second = receive(*socket, reader);
  if (!second) return second.error();
  const auto* member = std::get_if<Hello>(&*first);
  const auto* roster = std::get_if<Roster>(&*second);
  if (member == nullptr || roster == nullptr) return Error{ErrorCode::invalid, "it sent no roster"};
  for (const Member& other : roster->members) {
    if (other.contact.address != own || std::ranges::count(member->present, other.id) == 0)
      continue;
    return Error{ErrorCode::unavailable, "member " + short_node_name(other.id) + " is running at " +
                                             to_string(own) + ", which this node advertises too"};
  }
  return Introduction{*member, *roster};
}

}  // namespace

Introduction seek_introduction(const std::vector<Address>& addresses, const Address& own,
                               Millis limit) {
  const Instant deadline = Clock{}.now() + limit;
  for (std::string logged;; std::this_thread::sleep_for(retry_after)) {
    std::string faults;
    bool may_mend = false;
    for (const Address& address : addresses) {
      auto introduction = ask(address, own);
      if (introduction) return std::move(*introduction);
      may_mend |= introduction.error().code == ErrorCode::unavailable;
      faults += (faults.empty() ? "" : "; ") + to_string(address) + ": " +
                printable(introduction.error().message);
    }
    if (!may_mend || Clock{}.now() >= deadline) {
      throw std::runtime_error{"cannot join a cluster: " +
                               (faults.empty() ? "no address was given" : faults)};
    }
    if (std::exchange(logged, faults) != faults) spdlog::warn("waiting to join: {}", faults);
  }
}

}  // namespace muster::actors
