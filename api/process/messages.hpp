#pragma once

// What a worker and its child say to each other, in the runtime's encoding. Both are the same
// program, so nothing here is a stored format.
//
// To the child goes a list of replies: the one `Leased` job, or the answers to its `Steps`. An
// extra `Done` after those says that the worker is draining.

#include <string>
#include <variant>
#include <vector>

#include "actors/pool/worker.hpp"
#include "api/tasks/step_link.hpp"

namespace muster::detail {

namespace from_child {
/// Comes once, first, unless an outcome comes in its place to say why the child cannot serve.
struct Ready {};
struct Progress {
  std::string text;
};
struct Steps {
  std::vector<StepRequest> requests;
};
}  // namespace from_child

using FromChild =
    std::variant<from_child::Ready, from_child::Progress, from_child::Steps, actors::Outcome>;

}  // namespace muster::detail
