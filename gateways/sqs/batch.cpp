#include "gateways/sqs/batch.hpp"

#include <algorithm>

#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"

namespace muster::sqs {
namespace {

using Results = std::vector<std::pair<std::string, decltype(Entry::result)>>;

std::vector<std::string> ids_of(const std::vector<Input>& inputs) {
  if (inputs.empty()) throw Fault{codes::empty_batch, "the batch has no entries"};
  if (inputs.size() > limits::entries) {
    throw Fault{codes::many_entries,
                "the batch has " + std::to_string(inputs.size()) + " entries; the limit is 10"};
  }
  std::vector<std::string> ids;
  for (const Input& input : inputs) {
    std::string id = input.find("Id").value_or("");
    if (!is_word(id, limits::name_bytes)) {
      throw Fault{
          codes::bad_entry_id,
          "an Id has up to 80 letters, digits, hyphens and underscores, unlike " + shown(id)};
    }
    if (std::ranges::count(ids, id) > 0)
      throw Fault{codes::same_ids, "the Id " + shown(id) + " is given twice"};
    ids.push_back(std::move(id));
  }
  return ids;
}

Json failure_of(Protocol protocol, const std::string& id, const Fault& fault) {
  return {{"Id", id},
          {"Code", code_in(protocol, *fault.code)},
          {"Message", fault.message},
          {"SenderFault", fault.is_senders()}};
}

Step conclude_batch(Protocol protocol, const Results& results, Json outcome,
                    std::span<runtime::Reply> replies) {
  // Clients repeat a request that is refused, and seldom an entry.
  if (std::ranges::all_of(replies, [](const runtime::Reply& reply) {
        const auto* error = std::get_if<runtime::Error>(&reply);
        return error != nullptr ? !Fault{*error}.is_senders()
                                : std::holds_alternative<runtime::Nothing>(reply);
      })) {
    check(replies.front());
  }
  for (std::size_t i = 0; i < replies.size(); ++i) {
    const std::string& id = results[i].first;
    try {
      Json success = results[i].second(replies[i]);
      success["Id"] = id;
      outcome["Successful"].push_back(std::move(success));
    } catch (const Fault& fault) {
      outcome["Failed"].push_back(failure_of(protocol, id, fault));
    }
  }
  return answer(std::move(outcome));
}

}  // namespace

Step run_one(Entry entry) {
  return ask(std::move(entry.operation), [result = std::move(entry.result)](runtime::Reply& reply) {
    return answer(result(reply));
  });
}

Step run_batch(const Call& call, const std::vector<Input>& inputs,
               const std::function<Entry(const Input&)>& read, BatchRules rules) {
  const std::vector<std::string> ids = ids_of(inputs);
  Step step = answer({{"Successful", Json::array()}, {"Failed", Json::array()}});
  Results results;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    try {
      Entry entry = read(inputs[i]);
      bytes += entry.bytes;
      step.operations.push_back(std::move(entry.operation));
      results.emplace_back(ids[i], std::move(entry.result));
    } catch (const Fault& fault) {
      if (rules.is_ordered) {
        throw Fault{fault.code == &codes::missing ? codes::invalid_value : *fault.code,
                    "no entry was sent, because of " + shown(ids[i]) + ": " + fault.message};
      }
      step.result["Failed"].push_back(failure_of(call.protocol, ids[i], fault));
    }
  }
  if (bytes > rules.most_bytes) {
    throw Fault{codes::long_batch, "the batch has " + std::to_string(bytes) +
                                       " bytes; the limit is " + std::to_string(rules.most_bytes)};
  }
  step.then = [&call, results = std::move(results),
               outcome = step.result](std::span<runtime::Reply> replies) {
    return conclude_batch(call.protocol, results, outcome, replies);
  };
  return step;
}

}  // namespace muster::sqs
