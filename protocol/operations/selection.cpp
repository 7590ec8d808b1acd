#include "protocol/operations/selection.hpp"

#include <algorithm>

#include "protocol/reply_visitor.hpp"

namespace muster::protocol {
namespace {

using runtime::Status;
using Statuses = std::optional<std::vector<Status>>;

/// Adds those for which `is_meant` holds, and returns whether there are any.
bool select_where(Statuses& statuses, auto is_meant) {
  if (!statuses) statuses.emplace();
  std::ranges::copy_if(all_statuses, std::back_inserter(*statuses), is_meant);
  return std::ranges::any_of(all_statuses, is_meant);
}

struct DisqueState {
  static constexpr Kind kind = Kind::text;
  static void read(Arguments& in, Statuses& statuses, What what) {
    const auto is = [word = in.text(what)](std::string_view state) {
      return runtime::equal_ignoring_case(word, state);
    };
    // A job is never seen before it is replicated, so "wait-repl" selects nothing.
    if (!select_where(statuses, [&](Status each) { return is(disque_state(each)); }) &&
        !is("wait-repl"))
      in.refuse_value(what, "queued, active, acked or wait-repl");
  }
  static void spell(const Statuses& /*statuses*/, Spelling& /*out*/) {}
};

struct StatusName {
  static constexpr Kind kind = Kind::text;
  static void read(Arguments& in, Statuses& statuses, What what) {
    const auto is = [word = in.text(what)](std::string_view status) {
      return runtime::equal_ignoring_case(word, status);
    };
    if (select_where(statuses, [&](Status each) { return is(name(each)) || is("any"); })) return;
    std::string names;
    for (const Status status : all_statuses) names.append(name(status)).append(", ");
    in.refuse_value(what, names + "or any");
  }
  static void spell(const Statuses& statuses, Spelling& out) {
    for (const Status status : statuses.value_or(std::vector<Status>{})) out.add({name(status)});
  }
};

}  // namespace

std::vector<Status> JobSelection::chosen_statuses() const {
  std::vector<Status> chosen;
  std::ranges::copy_if(all_statuses, std::back_inserter(chosen), [this](Status status) {
    return statuses ? std::ranges::count(*statuses, status) > 0 : !is_finished(status);
  });
  return chosen;
}

void selection_options(Parameters& in, JobSelection& selection) {
  in.option<DisqueState>("STATE s", selection.statuses).many().resp_only();
  in.option<StatusName>("STATUS s", selection.statuses).many();
  in.option<Text>("TENANT t", selection.filter.tenant);
  in.option<Text>("KEY k", selection.filter.key);
  in.option<Name>("NAME n", selection.filter.name);
  in.option<Name>("WORKER name", selection.filter.worker);
  in.option<Name>("ERROR text", selection.filter.error);
  in.option<Time>("SINCE time", selection.filter.finished_from);
  in.option<Time>("UNTIL time", selection.filter.finished_before);
}

std::string_view disque_state(Status status) {
  if (is_finished(status)) return "acked";
  return status == Status::ready ? "queued" : "active";
}

}  // namespace muster::protocol
