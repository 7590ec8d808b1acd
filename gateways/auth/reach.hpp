#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/model/operation.hpp"

namespace muster::resp {

/// What some operations read or change. It points into them. A scan of all queues reaches nothing,
/// since its reply is put through `conceal`.
struct Reach {
  std::vector<std::string_view> names;  ///< Of queues and topics.
  std::vector<std::string_view> globs;
  std::vector<runtime::JobId> jobs;
  bool everything = false;  ///< As does each operation that `reach_of` has not been taught.
};

Reach reach_of(std::span<const runtime::Operation> operations);

}  // namespace muster::resp
