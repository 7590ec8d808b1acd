#include "cli/worker/remote_check_in.hpp"

#include "client/client.hpp"
#include "protocol/operations/workers.hpp"

namespace muster::cli {
namespace {

constexpr client::Patience check_in_patience{.silence = std::chrono::seconds{2}};
constexpr std::chrono::seconds longest_check_in{5};
constexpr runtime::Millis look_for_stop_every{50};

/// `Nothing` if there is no reply in time. A pipeline blames no server for its reply.
runtime::Reply check_in_with(client::Client& client, const runtime::CheckIn& request,
                             const std::stop_token& give_up) try {
  client.send(protocol::check_in, request);
  const auto deadline = client::Clock::now() + longest_check_in;
  while (!client.hears_within(look_for_stop_every)) {
    if (give_up.stop_requested() || client::Clock::now() >= deadline) return runtime::Nothing{};
  }
  auto orders = client.receive(protocol::check_in);
  return orders ? runtime::Reply{*orders} : runtime::Reply{std::move(orders.error())};
} catch (const client::Failure&) {
  return runtime::Nothing{};
}

}  // namespace

actors::Presence::Send send_to(std::vector<runtime::Address> servers) {
  return [servers = std::move(servers), client = std::shared_ptr<client::Client>{}](
             const runtime::CheckIn& request, const std::stop_token& give_up) mutable {
    if (!client || !client->is_connected())
      client = std::make_shared<client::Client>(servers, check_in_patience);
    runtime::Reply reply = check_in_with(*client, request, give_up);
    if (std::holds_alternative<runtime::Nothing>(reply)) client.reset();
    return reply;
  };
}

}  // namespace muster::cli
