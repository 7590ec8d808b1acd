#include "actors/pool/handler_thread.hpp"

#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>

namespace muster::actors {
namespace {

/// Runs `action`, and returns the text of what it throws.
template <class Action>
std::optional<std::string> thrown_by(Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace

HandlerThread::HandlerThread(Observer observer, std::shared_ptr<Stragglers> stragglers)
    : observer_(std::move(observer)), stragglers_(std::move(stragglers)) {}

void HandlerThread::start(std::shared_ptr<const WorkerFactory> make_worker) {
  const std::lock_guard lock{mutex_};
  std::thread{&HandlerThread::run, shared_from_this(), std::move(make_worker)}.detach();
  running_ = true;
}

void HandlerThread::give(std::shared_ptr<Attempt> attempt) {
  std::unique_lock lock{mutex_};
  next_ = std::move(attempt);
  lock.unlock();
  changed_.notify_one();
}

void HandlerThread::retire() {
  const std::lock_guard lock{mutex_};
  retired_ = true;
  if (current_) current_->drain();
  changed_.notify_one();
}

void HandlerThread::leave_behind(Stragglers::Deadline wait_until) {
  retire();
  const std::lock_guard lock{mutex_};
  if (!running_ || straggling_until_) return;
  straggling_until_ = wait_until;
  stragglers_->add(wait_until);
}

std::shared_ptr<Attempt> HandlerThread::current() const {
  const std::lock_guard lock{mutex_};
  return current_;
}

std::uint64_t HandlerThread::attempts_done() const {
  const std::lock_guard lock{mutex_};
  return attempts_done_;
}

void HandlerThread::run(std::shared_ptr<const WorkerFactory> make_worker) {
  std::shared_ptr<Worker> worker;
  const auto crash = thrown_by([&] {
    worker = (*make_worker)();
    if (!worker) throw std::logic_error{"the factory made no worker"};
  });
  // Whatever belongs to the user is let go before anyone hears that this thread has ended.
  make_worker.reset();
  if (crash) return end({*crash, true});
  worker->watch([self = shared_from_this()](Ending ending) {
    const std::lock_guard lock{self->mutex_};
    self->lost_ = std::move(ending);
    self->changed_.notify_one();
  });
  observer_.ready(worker->keeper());
  serve(std::move(worker), std::nullopt);
}

void HandlerThread::serve(std::shared_ptr<Worker> worker, std::optional<Ending> ending) {
  while (!ending) {
    const auto attempt = await_attempt(ending);
    if (!attempt) break;
    Outcome outcome = Released{};
    if (attempt->begin([hurried = observer_.hurried, done = attempts_done()] { hurried(done); },
                       [this, &worker] { return replace_thread(worker); })) {
      if (auto thrown = thrown_by([&] { outcome = worker->run(*attempt); })) {
        outcome = Failed{.error = std::move(*thrown), .crashed = true};
      }
    }
    if (attempt->has_vacated_slot()) return;
    ending = report(*worker, attempt, std::move(outcome));
  }
  observer_.hurried(attempts_done());
  worker.reset();
  end(std::move(ending).value_or(Ending{}));
}

bool HandlerThread::replace_thread(const std::shared_ptr<Worker>& worker) {
  return !thrown_by([&] {
    std::thread{[self = shared_from_this(), worker = worker]() mutable {
      std::optional<Ending> ending = self->report(*worker, self->current(), Suspended{});
      self->serve(std::move(worker), std::move(ending));
    }}.detach();
  });
}

std::optional<HandlerThread::Ending> HandlerThread::report(Worker& worker,
                                                           const std::shared_ptr<Attempt>& attempt,
                                                           Outcome outcome) {
  attempt->release_share();
  std::optional<Ending> ending;
  if (const auto* failed = std::get_if<Failed>(&outcome); failed != nullptr && failed->crashed) {
    ending = Ending{failed->error, true};
  } else if (auto reason = attempt->has_begun() ? worker.reason_to_retire() : std::nullopt) {
    ending = Ending{std::move(*reason)};
  }
  observer_.returned(attempt, std::move(outcome), attempt->stop_reason(), ending.has_value());

  const std::lock_guard lock{mutex_};
  current_.reset();
  if (!ending) ++attempts_done_;
  return ending;
}

void HandlerThread::end(Ending ending) {
  {
    const std::lock_guard lock{mutex_};
    running_ = false;
    if (straggling_until_) stragglers_->remove(*straggling_until_);
  }
  observer_.ended(std::move(ending));
}

std::shared_ptr<Attempt> HandlerThread::await_attempt(std::optional<Ending>& ending) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return retired_ || lost_ || next_; });
  ending = retired_ ? Ending{} : lost_;
  if (!ending) current_ = std::exchange(next_, nullptr);
  return current_;
}

}  // namespace muster::actors
