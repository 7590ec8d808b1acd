#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "cli/connect.hpp"

namespace muster::cli {

/// Sends many requests of one kind, which do not depend on each other, without waiting for each.
class Pipelines {
 public:
  explicit Pipelines(ClientOptions options) : options_(std::move(options)) {
    clients_.push_back(connect(options_));
  }

  client::Client& client() { return clients_.front(); }

  /// Sends `request_of(item)` for each item, and calls `take(item, result)` in the same order.
  template <class Request, class Reply, class Item>
  void call_each(const protocol::Spec<Request, Reply>& spec, const std::vector<Item>& items,
                 auto request_of, auto take) {
    // The server does those that run alone one at a time on a connection, each with its own sync.
    const std::size_t width = spec.runs_alone ? std::min(items.size(), most_connections) : 1;
    while (clients_.size() < width) clients_.push_back(connect(options_));
    for (std::size_t first = 0; first < items.size(); first += in_flight) {
      const std::size_t end = std::min(items.size(), first + in_flight);
      for (std::size_t i = first; i < end; ++i)
        clients_[i % width].send(spec, request_of(items[i]));
      for (std::size_t i = 0; i < width; ++i) clients_[i].hears_within({});
      for (std::size_t i = first; i < end; ++i) take(items[i], clients_[i % width].receive(spec));
    }
  }

 private:
  static constexpr std::size_t most_connections = 32;
  static constexpr std::size_t in_flight = 512;

  ClientOptions options_;
  std::deque<client::Client> clients_;
};

}  // namespace muster::cli
