#include "actors/cluster/candidacy.hpp"

#include "actors/clock.hpp"
#include "actors/cluster/blocking_connection.hpp"

namespace muster::actors {

Candidacy::Candidacy(Candidate candidate, std::shared_ptr<const tls::Certificate> certificate,
                     Descriptor listener)
    : candidate_(std::move(candidate)),
      handshaker_(std::move(certificate), std::move(listener), [this] {
        const std::lock_guard lock{mutex_};
        has_calls_ = true;
        called_.notify_one();
      }) {}

void Candidacy::set_address(runtime::Address address) {
  const std::lock_guard lock{mutex_};
  candidate_.member.contact.address = std::move(address);
}

Candidate Candidacy::candidate() const {
  const std::lock_guard lock{mutex_};
  return candidate_;
}

std::optional<Candidacy::Summons> Candidacy::last_summons() const {
  const std::lock_guard lock{mutex_};
  return last_summons_;
}

void Candidacy::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock{mutex_};
    called_.wait(lock, stop, [this] { return std::exchange(has_calls_, false); });
    lock.unlock();
    for (Handshaker::Handshake& call : handshaker_.take_ended()) {
      if (!call.refusal && !stop.stop_requested()) answer(std::move(call));
    }
  }
}

void Candidacy::answer(Handshaker::Handshake call) {
  BlockingConnection connection{std::move(call.socket), std::move(call.tls),
                                std::move(call.greeting)};
  auto first = connection.receive();
  const auto* caller = first ? std::get_if<Hello>(&*first) : nullptr;
  if (caller == nullptr) return;
  if (caller->listed && !caller->worker) {
    const std::lock_guard lock{mutex_};
    last_summons_ = Summons{std::move(call.remote), Clock{}.now()};
  }
  connection.send(preamble() + frame(Refusal{"it has an empty folder, and waits for its peers"}) +
                  (caller->cluster == 0 ? frame(candidate()) : ""));
}

}  // namespace muster::actors
