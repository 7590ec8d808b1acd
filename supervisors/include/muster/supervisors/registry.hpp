#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "muster/supervisors/actor_ref.hpp"
#include "muster/supervisors/supervisor.hpp"
#include "muster/supervisors/tree.hpp"

namespace muster::supervisors {

/// The live view of one tree, for any thread. Supervisors write to it as they go, so reading it
/// never waits for one. Paths are as tree.hpp describes them; the empty path is the root.
class Registry {
 public:
  Registry();
  ~Registry();

  /// A copy of the whole tree.
  [[nodiscard]] TreeEntry tree() const;
  /// A copy of the branch at `path`.
  [[nodiscard]] std::optional<TreeEntry> branch(std::string_view path) const;

  /// The actor at `path` if it is running, or else an empty reference. It may exit at any moment,
  /// and its successor has another handle: monitor it, and look again.
  [[nodiscard]] ActorRef find(std::string_view path) const;
  /// The supervisor at `path`, even while it starts, or else a handle to nothing.
  [[nodiscard]] Supervisor find_supervisor(std::string_view path) const;

  /// Kills the actor at `path` as a crash would, without waiting. False if there is none.
  bool kill(std::string_view path) const;

  /// How many abandoned actors have yet to exit. The destructor of `caf::actor_system` waits for
  /// them, so while this is not 0, end the program without destroying the system.
  [[nodiscard]] std::size_t abandoned() const;

 private:
  friend class Listing;
  struct Entry;
  struct Contents;

  std::shared_ptr<Contents> contents_;
};

}  // namespace muster::supervisors
