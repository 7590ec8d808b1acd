#include "api/tasks/warm_handlers.hpp"

#include "api/tasks/journal.hpp"

namespace muster::detail {

bool WarmHandlers::add(std::shared_ptr<Journal> journal, Weight weight) {
  const std::size_t most_threads = limits_.weight.threads;
  // Evicted handlers that refuse to unwind must not pile up.
  if (weight.threads > most_threads || leaving_->size() > most_threads) return false;
  const std::lock_guard lock{mutex_};
  if (closed_ || by_job_.contains(journal->id())) return false;
  const auto kept = kept_.insert(kept_.end(), {std::move(journal), weight});
  by_job_.emplace(kept->journal->id(), kept);
  weight_.threads += weight.threads;
  weight_.bytes += weight.bytes;
  return true;
}

void WarmHandlers::remove(const Journal& journal) {
  const std::lock_guard lock{mutex_};
  const auto found = by_job_.find(journal.id());
  if (found != by_job_.end() && found->second->journal.get() == &journal) erase(found->second);
}

std::shared_ptr<Journal> WarmHandlers::take(const std::string& job) {
  const std::lock_guard lock{mutex_};
  const auto found = by_job_.find(job);
  return found != by_job_.end() ? erase(found->second) : nullptr;
}

void WarmHandlers::trim() {
  while (const auto journal = take_excess()) journal->evict();
}

void WarmHandlers::close() {
  std::unique_lock lock{mutex_};
  closed_ = true;
  lock.unlock();
  trim();
}

std::shared_ptr<const void> WarmHandlers::note_leaving() {
  const auto deadline = std::chrono::steady_clock::now() + limits_.unwind_within;
  leaving_->add(deadline);
  return {leaving_.get(),
          [leaving = leaving_, deadline](const void*) { leaving->remove(deadline); }};
}

std::shared_ptr<Journal> WarmHandlers::take_excess() {
  const std::lock_guard lock{mutex_};
  if (kept_.empty()) return nullptr;
  // One large handler may stay by itself. It would otherwise load its whole record at every wait.
  const bool too_heavy = weight_.threads > limits_.weight.threads ||
                         (weight_.bytes > limits_.weight.bytes && kept_.size() > 1);
  return closed_ || too_heavy ? erase(kept_.begin()) : nullptr;
}

std::shared_ptr<Journal> WarmHandlers::erase(std::list<Kept>::iterator kept) {
  std::shared_ptr<Journal> journal = std::move(kept->journal);
  weight_.threads -= kept->weight.threads;
  weight_.bytes -= kept->weight.bytes;
  by_job_.erase(journal->id());
  kept_.erase(kept);
  return journal;
}

}  // namespace muster::detail
