#include "muster/supervisors/registry.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "supervisors/core/listing.hpp"

namespace muster::supervisors {

struct Registry::Entry {
  /// Its `children` stay empty. Its id and path never change, and are read without the lock.
  TreeEntry view;
  bool is_root = false;
  std::uint64_t position = 0;
  ActorRef actor;
  Supervisor supervisor;
  std::weak_ptr<Entry> parent;
  /// By path segment.
  std::map<std::string, std::shared_ptr<Entry>, std::less<>> children;

  [[nodiscard]] const Entry* descend(std::string_view path) const {
    if (path.empty()) return this;
    const auto slash = path.find('/');
    const auto child = children.find(path.substr(0, slash));
    if (child == children.end()) return nullptr;
    return child->second->descend(slash == path.npos ? "" : path.substr(slash + 1));
  }

  [[nodiscard]] TreeEntry copy() const {
    std::map<std::uint64_t, const Entry*> in_order;
    for (const auto& [segment, child] : children) in_order[child->position] = child.get();
    TreeEntry branch = view;
    branch.children.reserve(in_order.size());
    for (const auto& [place, child] : in_order) branch.children.push_back(child->copy());
    return branch;
  }
};

struct Registry::Contents {
  std::mutex mutex;
  std::shared_ptr<Entry> root = std::make_shared<Entry>();
  std::uint64_t next_position = 0;
  std::atomic<std::size_t> abandoned = 0;

  /// The caller holds the lock. A child that has the root's name hides the longer form of a path.
  [[nodiscard]] const Entry* resolve(std::string_view path) const {
    if (const Entry* entry = root->descend(path)) return entry;
    const std::string& name = root->view.path;
    if (path == name) return root.get();
    return path.starts_with(name + '/') ? root->descend(path.substr(name.size() + 1)) : nullptr;
  }
};

Registry::Registry() : contents_(std::make_shared<Contents>()) {}
Registry::~Registry() = default;

TreeEntry Registry::tree() const {
  const std::lock_guard lock{contents_->mutex};
  return contents_->root->copy();
}

std::optional<TreeEntry> Registry::branch(std::string_view path) const {
  const std::lock_guard lock{contents_->mutex};
  const Entry* entry = contents_->resolve(path);
  return entry ? std::optional{entry->copy()} : std::nullopt;
}

ActorRef Registry::find(std::string_view path) const {
  const std::lock_guard lock{contents_->mutex};
  const Entry* entry = contents_->resolve(path);
  // Its monitors may hear of its exit before its supervisor does, and must not find it again.
  const bool running = entry && entry->view.state == State::running && !entry->actor.has_exited();
  return running ? entry->actor : ActorRef{};
}

Supervisor Registry::find_supervisor(std::string_view path) const {
  const std::lock_guard lock{contents_->mutex};
  const Entry* entry = contents_->resolve(path);
  return entry ? entry->supervisor : Supervisor{};
}

bool Registry::kill(std::string_view path) const {
  ActorRef victim;
  {
    const std::lock_guard lock{contents_->mutex};
    if (const Entry* entry = contents_->resolve(path)) victim = entry->actor;
  }
  victim.kill();
  return static_cast<bool>(victim);
}

std::size_t Registry::abandoned() const { return contents_->abandoned; }

Listing::Listing(std::shared_ptr<Registry::Contents> contents,
                 std::shared_ptr<Registry::Entry> entry)
    : contents_(std::move(contents)), entry_(std::move(entry)) {}

Listing Listing::root(const Registry& registry, const std::string& name) {
  auto entry = std::make_shared<Registry::Entry>();
  entry->view = {.id = name, .path = path_segment(name), .kind = Kind::supervisor};
  entry->is_root = true;
  const std::lock_guard lock{registry.contents_->mutex};
  registry.contents_->root = entry;
  return {registry.contents_, entry};
}

Listing Listing::add(const std::string& id, Kind kind) const {
  auto child = std::make_shared<Registry::Entry>();
  child->view = {.id = id, .path = path_of(id), .kind = kind};
  child->parent = entry_;
  const std::lock_guard lock{contents_->mutex};
  child->position = contents_->next_position++;
  entry_->children[path_segment(id)] = child;
  return {contents_, child};
}

void Listing::remove() const {
  const std::lock_guard lock{contents_->mutex};
  if (auto parent = std::exchange(entry_->parent, {}).lock()) {
    parent->children.erase(path_segment(entry_->view.id));
  }
}

const std::string& Listing::path() const { return entry_->view.path; }

std::string Listing::path_of(std::string_view id) const {
  if (id.empty()) return path();
  return entry_->is_root ? path_segment(id) : path() + '/' + path_segment(id);
}

void Listing::show_actor(ActorRef actor, Supervisor supervisor) const {
  const std::lock_guard lock{contents_->mutex};
  // Swapped, so that the old handles go after the lock: the last one runs an actor's destructor.
  std::swap(entry_->actor, actor);
  std::swap(entry_->supervisor, supervisor);
}

void Listing::show_state(State state, std::uint64_t restarts) const {
  const std::lock_guard lock{contents_->mutex};
  entry_->view.state = state;
  entry_->view.restarts = restarts;
}

void Listing::show_exit(std::string reason) const {
  show_actor({});
  const std::lock_guard lock{contents_->mutex};
  entry_->view.last_exit = std::move(reason);
}

void Listing::count_abandoned(const ActorRef& actor) const {
  ++contents_->abandoned;
  actor.on_exit([contents = contents_](const Exit&) { --contents->abandoned; });
}

}  // namespace muster::supervisors
