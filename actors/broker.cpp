#include "actors/broker.hpp"

#include <future>
#include <memory>

namespace muster::actors {

using runtime::Operation;
using runtime::Reply;

std::vector<Reply> Broker::ask(std::vector<Operation> operations) {
  const auto promise = std::make_shared<std::promise<std::vector<Reply>>>();
  auto replies = promise->get_future();
  submit({std::move(operations),
          [promise](std::vector<Reply> all) { promise->set_value(std::move(all)); }});
  return replies.get();
}

Reply Broker::ask(Operation operation) {
  std::vector<Operation> operations;
  operations.push_back(std::move(operation));
  return std::move(ask(std::move(operations)).front());
}

}  // namespace muster::actors
