#include "cli/old_client/endpoint.hpp"

#include <netdb.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <map>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "supervisors/process/descriptor.hpp"

namespace muster::cli {
namespace {

/// When each address of each name last failed.
class FailureTimes {
 public:
  static FailureTimes& of_process() {
    static FailureTimes times;
    return times;
  }

  void note(const Endpoint& endpoint) {
    const std::lock_guard lock{mutex_};
    names_[endpoint.server][endpoint.ip] = std::chrono::steady_clock::now();
  }

  /// Also forgets the addresses that the name no longer has.
  void sort(const Address& server, std::vector<std::string>& ips) {
    const std::lock_guard lock{mutex_};
    auto& times = names_[server];
    std::erase_if(times,
                  [&](const auto& each) { return std::ranges::count(ips, each.first) == 0; });
    std::ranges::stable_sort(ips, {}, [&](const std::string& ip) { return times[ip]; });
  }

 private:
  std::mutex mutex_;
  std::map<Address, std::map<std::string, std::chrono::steady_clock::time_point>> names_;
};

std::vector<std::string> ips_of(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0)
    throw std::runtime_error{gai_strerror(error)};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, freeaddrinfo};

  std::vector<std::string> ips;
  // A node listens on IPv4 unless it is told otherwise, so `localhost` is that first.
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
      std::array<char, NI_MAXHOST> ip{};
      if (each->ai_family == family && getnameinfo(each->ai_addr, each->ai_addrlen, ip.data(),
                                                   ip.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
        ips.emplace_back(ip.data());
      }
    }
  }
  if (ips.empty()) throw std::runtime_error{"the name has no address"};
  return ips;
}

}  // namespace

std::string to_string(const Endpoint& endpoint) {
  const bool says_more = !endpoint.ip.empty() && endpoint.ip != endpoint.server.host;
  return to_string(endpoint.server) + (says_more ? " (" + endpoint.ip + ')' : "");
}

void note_failure(const Endpoint& endpoint) { FailureTimes::of_process().note(endpoint); }

/// The thread has a share, since a look-up cannot be stopped and nobody waits for one that is late.
struct Lookup::Shared {
  Address server;
  supervisors::Descriptor answered{eventfd(0, EFD_CLOEXEC)};
  std::packaged_task<std::vector<std::string>(const std::string&)> task{ips_of};
  std::future<std::vector<std::string>> ips = task.get_future();
};

Lookup::Lookup(Address server) : shared_(std::make_shared<Shared>()) {
  if (!shared_->answered) throw std::system_error{supervisors::last_error()};
  shared_->server = std::move(server);
  std::thread{[shared = shared_] {
    shared->task(shared->server.host);
    eventfd_write(shared->answered.get(), 1);
  }}.detach();
}

int Lookup::descriptor() const { return shared_->answered.get(); }

std::vector<Endpoint> Lookup::take() {
  std::vector<std::string> ips = shared_->ips.get();
  FailureTimes::of_process().sort(shared_->server, ips);
  std::vector<Endpoint> endpoints;
  endpoints.reserve(ips.size());
  for (std::string& ip : ips) endpoints.push_back({shared_->server, std::move(ip)});
  return endpoints;
}

}  // namespace muster::cli
