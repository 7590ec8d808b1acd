#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "muster/supervisors/registry.hpp"

namespace muster::supervisors {

/// The writing end of one entry in a `Registry`. Copies write to the same entry.
class Listing {
 public:
  /// Starts the registry afresh with a root of this name.
  static Listing root(const Registry& registry, const std::string& name);

  /// Lists a child, last among its siblings.
  [[nodiscard]] Listing add(const std::string& id, Kind kind) const;
  void remove() const;

  [[nodiscard]] const std::string& path() const;
  /// The path that a child with this id has, or would have. An empty id gives this entry's own.
  [[nodiscard]] std::string path_of(std::string_view id) const;

  void show_actor(ActorRef actor, Supervisor supervisor = {}) const;
  void show_state(State state, std::uint64_t restarts) const;
  /// Also lets go of the actor: a detached one keeps its thread for as long as it has a handle.
  void show_exit(std::string reason) const;
  /// Counts `actor` in `Registry::abandoned` until it exits.
  void count_abandoned(const ActorRef& actor) const;

 private:
  Listing(std::shared_ptr<Registry::Contents> contents, std::shared_ptr<Registry::Entry> entry);

  std::shared_ptr<Registry::Contents> contents_;
  std::shared_ptr<Registry::Entry> entry_;
};

}  // namespace muster::supervisors
