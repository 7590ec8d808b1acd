// How the library's values read to people.

#include "supervisors/core/text.hpp"

#include "muster/supervisors/result.hpp"
#include "muster/supervisors/tree.hpp"

namespace muster::supervisors {

std::string describe(Duration duration) {
  const auto count = duration.count();
  return count % 1000 == 0 ? std::to_string(count / 1000) + " s" : std::to_string(count) + " ms";
}

std::string describe(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return std::string{"exception: "} + error.what();
  } catch (...) {
    return "exception of an unknown type";
  }
}

std::string path_segment(std::string_view id) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string segment;
  for (const char character : id) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte >= ' ' && byte <= '~' && byte != '/' && byte != '%') {
      segment += character;
    } else {
      segment += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  return segment;
}

std::string Failure::message() const { return path.empty() ? reason : path + ": " + reason; }

std::string_view to_string(Kind kind) {
  switch (kind) {
    case Kind::worker: return "worker";
    case Kind::supervisor: return "supervisor";
    case Kind::process: return "process";
  }
  return "unknown";
}

std::string_view to_string(State state) {
  switch (state) {
    case State::starting: return "starting";
    case State::running: return "running";
    case State::stopping: return "stopping";
    case State::stopped: return "stopped";
    case State::restarting: return "restarting";
    case State::abandoned: return "abandoned";
  }
  return "unknown";
}

std::string_view to_string(Event::Type type) {
  switch (type) {
    case Event::Type::crashed: return "crashed";
    case Event::Type::start_failed: return "start_failed";
    case Event::Type::restarted: return "restarted";
    case Event::Type::gave_up: return "gave_up";
    case Event::Type::abandoned: return "abandoned";
  }
  return "unknown";
}

std::string_view to_string(Refusal refusal) {
  switch (refusal) {
    case Refusal::invalid_spec: return "invalid_spec";
    case Refusal::start_failed: return "start_failed";
    case Refusal::already_started: return "already_started";
    case Refusal::already_present: return "already_present";
    case Refusal::not_found: return "not_found";
    case Refusal::running: return "running";
    case Refusal::restarting: return "restarting";
    case Refusal::unsupported: return "unsupported";
    case Refusal::supervisor_down: return "supervisor_down";
  }
  return "unknown";
}

}  // namespace muster::supervisors
