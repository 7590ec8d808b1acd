#pragma once

#include <future>
#include <memory>
#include <utility>

#include "muster/supervisors/supervisor.hpp"

namespace muster::supervisors {

/// Runs `call(reply)`, and blocks until `reply` has been given its answer.
template <class T = std::monostate, class Call>
Result<T> await(Call call) {
  auto promise = std::make_shared<std::promise<Result<T>>>();
  auto answer = promise->get_future();
  call(Reply<T>{[promise](Result<T> result) { promise->set_value(std::move(result)); }});
  return answer.get();
}

}  // namespace muster::supervisors
