#include "tests/runtime/simulation/clients/programs.hpp"

#include "tests/runtime/simulation/world.hpp"

namespace muster::simulation {
namespace {

WaitFor sleep_for(std::string name, Millis duration) {
  return {.name = std::move(name), .kind = WaitFor::Kind::sleep, .within = duration};
}

WaitFor await_go(std::string name, std::optional<Millis> within = {}) {
  return {
      .name = std::move(name), .kind = WaitFor::Kind::await, .signals = {"go"}, .within = within};
}

WaitFor join_of(std::string name) { return {std::move(name), WaitFor::Kind::join}; }

}  // namespace

Program draw_program(std::uint64_t seed, bool plain) {
  using enum Statement::Kind;
  Random script{seed};
  Program program;
  const auto sometimes = [&](std::uint64_t one_in, const Statement& statement) {
    const bool chosen = script.below(one_in) == 0;
    if (chosen) program.push_back(statement);
    return chosen;
  };
  if (!plain) sometimes(2, {all, "", {sleep_for("blink", 2ms)}});
  sometimes(2, {undo, "charge"});
  program.push_back({all, "charge"});
  if (plain) {
    sometimes(2, {all, "", {sleep_for("nap", 300ms)}});
    sometimes(2, {all, "", {await_go("approval")}});
    if (sometimes(2, {spawn, "child0"})) program.push_back({all, "", {join_of("all")}});
    return program;
  }
  sometimes(
      2,
      {race, script.below(2) == 0 ? "quick" : "", {await_go("approval"), sleep_for("nap", 200ms)}});
  sometimes(4, {all,
                "ship",
                {sleep_for("long", 150ms), await_go("review", 300ms), sleep_for("short", 50ms)}});
  const bool has_children = sometimes(2, {spawn, "child0"});
  if (has_children) sometimes(2, {spawn, "child1"});
  sometimes(
      3, {all, "", {{"gate", WaitFor::Kind::first, {"stop", "go"}, has_children, false, 400ms}}});
  if (sometimes(4, {map, "map"})) program.push_back({all, "", {join_of("map")}});
  if (has_children) program.push_back({all, "", {join_of("all")}});
  return program;
}

}  // namespace muster::simulation
