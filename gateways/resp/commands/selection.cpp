#include "gateways/resp/commands/selection.hpp"

#include "gateways/resp/commands/records.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {

using namespace runtime;

bool Selection::accept(Arguments& arguments) {
  if (arguments.accept("STATE")) {
    read_state(arguments);
  } else if (arguments.accept("STATUS")) {
    read_status(arguments);
  } else if (arguments.accept("TENANT")) {
    filter.tenant = arguments.text("TENANT");
  } else if (arguments.accept("KEY")) {
    filter.key = arguments.text("KEY");
  } else if (arguments.accept("ERROR")) {
    filter.error = arguments.name("ERROR");
  } else if (arguments.accept("SINCE")) {
    filter.finished_from = arguments.time("SINCE");
  } else if (arguments.accept("UNTIL")) {
    filter.finished_before = arguments.time("UNTIL");
  } else {
    return false;
  }
  return true;
}

std::vector<Status> Selection::statuses() const {
  std::vector<Status> chosen;
  for (const Status status : all_statuses) {
    if (given_ ? selected_.at(static_cast<std::size_t>(status)) : !is_finished(status))
      chosen.push_back(status);
  }
  return chosen;
}

void Selection::read_state(Arguments& arguments) {
  const std::string_view word = arguments.text("STATE");
  // A job is never seen before it is replicated, so "wait-repl" selects nothing.
  if (!select(word, disque_state) && !equal_ignoring_case(word, "wait-repl")) {
    arguments.refuse_value("STATE", "queued, active, acked or wait-repl");
  }
}

void Selection::read_status(Arguments& arguments) {
  const std::string_view word = arguments.text("STATUS");
  if (select(word, name) || select(word, [](Status) { return std::string_view{"any"}; })) return;
  std::string names;
  for (const Status status : all_statuses) names.append(name(status)).append(", ");
  arguments.refuse_value("STATUS", names + "or any");
}

/// Returns whether any status goes by this word.
bool Selection::select(std::string_view word, std::string_view (*word_for)(Status)) {
  given_ = true;
  bool known = false;
  for (const Status status : all_statuses) {
    if (!equal_ignoring_case(word, word_for(status))) continue;
    selected_.at(static_cast<std::size_t>(status)) = true;
    known = true;
  }
  return known;
}

}  // namespace muster::resp
