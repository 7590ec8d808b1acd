#include "client/endpoint.hpp"

#include <netdb.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "supervisors/process/descriptor.hpp"

namespace muster::client {
namespace {

/// When each address of each name last failed.
struct FailureTimes {
  std::mutex mutex;
  std::map<Address, std::map<std::string, Clock::time_point>> by_server;
} failure_times;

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

void note_failure(const Endpoint& endpoint) {
  const std::lock_guard lock{failure_times.mutex};
  failure_times.by_server[endpoint.server][endpoint.ip] = Clock::now();
}

Clock::time_point last_failure(const Endpoint& endpoint) {
  const std::lock_guard lock{failure_times.mutex};
  return failure_times.by_server[endpoint.server][endpoint.ip];
}

std::vector<Address> by_last_failure(std::vector<Address> servers) {
  const std::lock_guard lock{failure_times.mutex};
  std::ranges::stable_sort(servers, {}, [](const Address& server) {
    Clock::time_point last;
    for (const auto& [ip, time] : failure_times.by_server[server]) last = std::max(last, time);
    return last;
  });
  return servers;
}

/// The thread owns this too: a look-up cannot be stopped, so it may outlive its `Lookup`.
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
  const std::lock_guard lock{failure_times.mutex};
  auto& times = failure_times.by_server[shared_->server];
  // An address that the name no longer has is forgotten.
  std::erase_if(times, [&](const auto& each) { return std::ranges::count(ips, each.first) == 0; });
  std::ranges::stable_sort(ips, {}, [&](const std::string& ip) { return times[ip]; });
  std::vector<Endpoint> endpoints;
  endpoints.reserve(ips.size());
  for (std::string& ip : ips) endpoints.push_back({shared_->server, std::move(ip)});
  return endpoints;
}

}  // namespace muster::client
