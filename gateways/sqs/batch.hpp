#pragma once

// An action on one message, by itself or as an entry of a batch.

#include "gateways/sqs/call.hpp"

namespace muster::sqs {

struct Entry {
  runtime::Operation operation;
  std::function<Json(runtime::Reply&)> result;
  std::size_t bytes = 0;
};

Step run_one(Entry entry);

struct BatchRules {
  std::size_t most_bytes = 0;
  /// A fault in reading one entry refuses all. A FIFO's sender could only repeat it out of order.
  bool is_ordered = false;
};

/// An entry's fault is its own, unless it is one that all of them share.
Step run_batch(const Call& call, const std::vector<Input>& inputs,
               const std::function<Entry(const Input&)>& read, BatchRules rules = {});

/// Of SQS's batches.
inline std::vector<Input> entries_of(const Call& call) {
  return call.input.list("Entries", call.action + "RequestEntry");
}

}  // namespace muster::sqs
