#include "api/record_thread.hpp"

#include <utility>

namespace muster::detail {

RecordThread::RecordThread(RecordHandler handler, bool takes_stop_token, std::stop_token stop) {
  shared_->handler = std::move(handler);
  shared_->takes_stop_token = takes_stop_token;
  shared_->stop = std::move(stop);
  thread_ = std::jthread{[shared = shared_](const std::stop_token& over) { shared->serve(over); }};
}

RecordThread::~RecordThread() {
  thread_.request_stop();
  if (busy()) thread_.detach();
}

void RecordThread::load(std::vector<Record<Bytes>> records) {
  shared_->records = std::move(records);
}

void RecordThread::begin(std::size_t first, Clock::time_point until) {
  const std::lock_guard lock{shared_->mutex};
  shared_->done = first;
  shared_->until = until;
  shared_->failure = nullptr;
  shared_->called_at = Clock::now();
  shared_->busy = true;
  shared_->changed.notify_all();
}

void RecordThread::wait_until(Clock::time_point deadline, const std::stop_token& interrupt) const {
  std::unique_lock lock{shared_->mutex};
  shared_->changed.wait_until(lock, interrupt, deadline, [this] { return !shared_->busy; });
}

bool RecordThread::busy() const {
  const std::lock_guard lock{shared_->mutex};
  return shared_->busy;
}

void RecordThread::Shared::serve(const std::stop_token& retired) {
  for (std::unique_lock lock{mutex}; changed.wait(lock, retired, [this] { return busy; });) {
    lock.unlock();
    try {
      handle_records();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    busy = false;
    changed.notify_all();
  }
}

void RecordThread::Shared::handle_records() {
  while (done < records.size() && !stop.stop_requested()) {
    called_at = Clock::now();
    handler(records[done], stop);
    // Work that a stop may have cut short must not pass for done.
    if (takes_stop_token && stop.stop_requested()) return;
    ++done;
    if (Clock::now() >= until) return;
  }
}

}  // namespace muster::detail
