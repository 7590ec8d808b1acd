#include "api/tasks/step_link.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace muster::detail {
namespace {

constexpr runtime::Millis first_pause{20};
constexpr runtime::Millis longest_pause{500};

bool is_unanswered(const runtime::Reply& reply) {
  const auto* error = std::get_if<runtime::Error>(&reply);
  return error != nullptr && (error->code == runtime::ErrorCode::unavailable ||
                              error->code == runtime::ErrorCode::unknown);
}

runtime::Operation to_operation(const StepRequest& request) {
  return std::visit([](const auto& each) { return runtime::Operation{each}; }, request);
}

/// The replies to a call, which its caller may have stopped waiting for.
struct PendingReplies {
  std::mutex mutex;
  std::condition_variable_any answered;
  std::optional<std::vector<runtime::Reply>> replies;
};

}  // namespace

std::vector<runtime::Reply> insist(actors::Broker& broker, const std::vector<StepRequest>& requests,
                                   const std::stop_token& stop,
                                   const std::function<bool()>& is_closed) {
  for (auto pause = first_pause; !is_closed() && !stop.stop_requested();
       pause = std::min(2 * pause, longest_pause)) {
    const auto pending = std::make_shared<PendingReplies>();
    actors::Call call{.done = [pending](std::vector<runtime::Reply> replies) {
      const std::lock_guard lock{pending->mutex};
      pending->replies = std::move(replies);
      pending->answered.notify_one();
    }};
    for (const StepRequest& request : requests) call.operations.push_back(to_operation(request));
    broker.submit(std::move(call));

    std::unique_lock lock{pending->mutex};
    std::optional<std::vector<runtime::Reply>>& replies = pending->replies;
    pending->answered.wait(lock, stop, [&] { return replies.has_value(); });
    if (!replies) break;
    if (std::none_of(replies->begin(), replies->end(), is_unanswered)) return std::move(*replies);
    pending->answered.wait_for(lock, stop, pause, [] { return false; });
  }
  return {};
}

}  // namespace muster::detail
