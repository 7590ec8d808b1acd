#include "supervisors/policy/validation.hpp"

#include <string_view>
#include <unordered_set>

namespace muster::supervisors {
namespace {

using Problem = std::optional<std::string>;

template <class Enum>
bool is_known(Enum value, Enum last) {
  return value >= Enum{} && value <= last;
}

bool is_span(Duration span) { return span >= Duration::zero() && span <= max_duration; }
bool is_timeout(Duration timeout) { return is_span(timeout) || timeout == forever; }

Problem check_backoff(const Backoff& backoff, bool reports_ready) {
  if (backoff.min <= Duration::zero()) return "backoff.min must be positive";
  if (backoff.max < backoff.min || !is_span(backoff.max)) {
    return "backoff.max must be between backoff.min and a year";
  }
  const bool factor_in_range = backoff.random_factor >= 0 && backoff.random_factor <= 1;
  if (!factor_in_range) return "backoff.random_factor must be between 0 and 1";
  if (backoff.prompt_restarts < 0) return "backoff.prompt_restarts must not be negative";
  if (backoff.max_restarts.value_or(0) < 0) return "backoff.max_restarts must not be negative";
  // At 0 every life counts as long, so the delay grows only for a child that can fail to start.
  if (backoff.reset_after && *backoff.reset_after < Duration{reports_ready ? 0 : 1}) {
    return "backoff.reset_after must be positive";
  }
  return std::nullopt;
}

Problem check_child(const ChildSpec& child, const SupervisorSettings& supervisor) {
  const ChildSettings& settings = child.settings;
  if (child.id.empty()) return "a child has no id";
  if (child.kind == Kind::supervisor ? !child.spec : !child.start) return "no start function";
  if (!is_known(settings.restart, Restart::temporary)) return "unknown restart type";
  if (!is_timeout(child.shutdown())) return "shutdown must be between 0 and a year, or forever";
  for (const auto& [name, timeout] : {std::pair{"abandon_after", settings.abandon_after},
                                      {"ready_within", settings.ready_within.value_or(forever)}}) {
    if (timeout == Duration::zero() || !is_timeout(timeout)) {
      return std::string{name} + " must be between 1 ms and a year, or forever";
    }
  }
  if (settings.significant && settings.restart == Restart::permanent) {
    return "a significant child must be transient or temporary";
  }
  if (settings.significant && supervisor.auto_shutdown == AutoShutdown::never) {
    return "a significant child needs a supervisor with auto_shutdown";
  }
  if (settings.backoff) return check_backoff(*settings.backoff, settings.ready_within.has_value());
  if (!settings.spends_budget) return "a child that spends no restart budget needs a backoff";
  return std::nullopt;
}

Problem check_supervisor(const SupervisorSpec& spec) {
  const SupervisorSettings& settings = spec.settings;
  if (!is_known(spec.strategy, Strategy::rest_for_one)) return "unknown strategy";
  if (!is_known(settings.auto_shutdown, AutoShutdown::all_significant)) {
    return "unknown auto_shutdown";
  }
  if (settings.intensity < 0 || settings.intensity > max_intensity) {
    return "intensity must be between 0 and " + std::to_string(max_intensity);
  }
  if (settings.period == Duration::zero() || !is_span(settings.period)) {
    return "period must be between 1 ms and a year";
  }
  if (settings.ready_at_once && spec.strategy != Strategy::one_for_one) {
    return "only a one_for_one supervisor can be ready_at_once";
  }
  if (!spec.child_template) return std::nullopt;
  if (!spec.children.empty()) return "a dynamic supervisor starts with no children";
  if (spec.strategy != Strategy::one_for_one) return "a dynamic supervisor must be one_for_one";
  if (settings.auto_shutdown != AutoShutdown::never) {
    return "a dynamic supervisor has no auto_shutdown";
  }
  return std::nullopt;
}

}  // namespace

std::optional<SpecError> validate(const SupervisorSpec& spec) {
  if (auto problem = check_supervisor(spec)) return SpecError{.reason = *problem};
  if (spec.child_template) return validate(*spec.child_template, spec.settings);
  std::unordered_set<std::string_view> ids;
  for (const ChildSpec& child : spec.children) {
    if (auto error = validate(child, spec.settings)) return error;
    if (!ids.insert(child.id).second) return SpecError{child.id, "duplicate id"};
  }
  return std::nullopt;
}

std::optional<SpecError> validate(const ChildSpec& child, const SupervisorSettings& supervisor) {
  if (auto problem = check_child(child, supervisor)) return SpecError{child.id, *problem};
  return std::nullopt;
}

}  // namespace muster::supervisors
