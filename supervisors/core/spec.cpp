#include "muster/supervisors/spec.hpp"

#include <utility>

namespace muster::supervisors {

Duration ChildSpec::shutdown() const {
  return settings.shutdown.value_or(kind == Kind::supervisor ? forever : std::chrono::seconds{5});
}

ChildSpec worker(std::string id, StartFunction start, ChildSettings settings) {
  return {.id = std::move(id), .start = std::move(start), .settings = settings};
}

ChildSpec supervisor(std::string id, SupervisorSpec spec, ChildSettings settings) {
  auto original = std::make_shared<const SupervisorSpec>(std::move(spec));
  return supervisor(
      std::move(id), [original](const ChildContext&) { return *original; }, settings);
}

ChildSpec supervisor(std::string id, SpecFunction spec, ChildSettings settings) {
  return {
      .id = std::move(id), .kind = Kind::supervisor, .spec = std::move(spec), .settings = settings};
}

SupervisorSpec one_for_one(std::vector<ChildSpec> children, SupervisorSettings settings) {
  return {.strategy = Strategy::one_for_one, .children = std::move(children), .settings = settings};
}

SupervisorSpec one_for_all(std::vector<ChildSpec> children, SupervisorSettings settings) {
  return {.strategy = Strategy::one_for_all, .children = std::move(children), .settings = settings};
}

SupervisorSpec rest_for_one(std::vector<ChildSpec> children, SupervisorSettings settings) {
  return {
      .strategy = Strategy::rest_for_one, .children = std::move(children), .settings = settings};
}

SupervisorSpec dynamic(ChildSpec child_template, SupervisorSettings settings) {
  return {.child_template = std::move(child_template), .settings = settings};
}

}  // namespace muster::supervisors
