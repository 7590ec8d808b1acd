#include "api/run.hpp"

#include <utility>

#include "api/translate.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster {
namespace detail {

Run::Run(actors::Attempt& attempt, StepLink link, Journal::OnInterrupt on_interrupt)
    : attempt_(attempt.shared_from_this()),
      id_(runtime::to_string(attempt.grant().id)),
      journal_(attempt, std::move(link), std::move(on_interrupt)) {}

void Run::set_progress(std::string_view text) {
  attempt_->progress(text);
  const std::lock_guard lock{mutex_};
  progress_ = runtime::clip(text, runtime::limits::progress_bytes);
}

std::optional<std::string> Run::progress() const {
  const std::lock_guard lock{mutex_};
  return progress_;
}

void Run::make_room(std::size_t bytes) {
  namespace limits = runtime::limits;
  if (follow_ups_.size() + records_.size() == limits::follow_ups ||
      follow_up_bytes_ + bytes > limits::finish_bytes) {
    throw Error{ErrorCode::too_big, "a job may have " + std::to_string(limits::follow_ups) +
                                        " follow-ups and records, of " +
                                        std::to_string(limits::finish_bytes) + " bytes in all"};
  }
  follow_up_bytes_ += bytes;
}

void Run::emit(runtime::AddRecord record) {
  if (const auto broken = check_record(record)) throw to_public(*broken);
  const std::lock_guard lock{mutex_};
  make_room(record.body.size());
  records_.push_back(std::move(record));
}

void Run::follow_up(runtime::NewJob job) {
  if (journal_.is_within_scope()) {
    throw Error{ErrorCode::invalid,
                "a follow-up inside a step or a loop would be lost when that is skipped; add it "
                "outside, or spawn a child"};
  }
  const std::size_t bytes = job.body.size();
  runtime::Command add = runtime::Add{.job = std::move(job)};
  if (const auto broken = runtime::check(add)) throw to_public(*broken);

  const std::lock_guard lock{mutex_};
  make_room(bytes);
  follow_ups_.push_back(std::move(std::get<runtime::Add>(add).job));
}

actors::Outcome Run::finish(std::string result) {
  const std::lock_guard lock{mutex_};
  return journal_.conclude(actors::Finished{std::move(result), std::exchange(follow_ups_, {}),
                                            std::exchange(records_, {})});
}

actors::Outcome Run::fail(actors::Failed failed) {
  return journal_.conclude(journal_.attribute(std::move(failed)));
}

actors::Failed to_failure(const Fatal& error) { return {.error = error.what(), .fatal = true}; }

actors::Failed to_failure(const RetryAfter& error) {
  return {.error = error.what(), .delay = error.delay()};
}

actors::Failed current_failure() {
  try {
    throw;
  } catch (const Fatal& error) {
    return to_failure(error);
  } catch (const RetryAfter& error) {
    return to_failure(error);
  } catch (const std::exception& error) {
    return {.error = error.what()};
  } catch (...) {
    return {.error = "an exception that is not a std::exception"};
  }
}

actors::Outcome run_handler(const Handler& handler, actors::Attempt& attempt,
                            const StepLink& link) {
  const auto run = std::make_shared<Run>(attempt, link);
  Context context{run};
  try {
    return run->finish(handler(context, attempt.grant().body));
  } catch (...) {
    return run->fail(current_failure());
  }
}

}  // namespace detail

const std::string& Context::id() const { return run_->id(); }

const std::string& Context::queue() const { return run_->attempt().grant().queue; }

std::uint32_t Context::attempt() const { return run_->attempt().grant().attempt; }

std::uint64_t Context::fence() const {
  return static_cast<std::uint64_t>(run_->attempt().grant().fence);
}

const std::string& Context::key() const { return run_->attempt().grant().scheduling->key; }

const std::string& Context::tenant() const { return run_->attempt().grant().scheduling->tenant; }

const std::string& Context::traceparent() const { return *run_->attempt().grant().trace; }

void Context::progress(std::string_view text) const { run_->set_progress(text); }

std::stop_token Context::stop_token() const { return run_->attempt().stop_token(); }

bool Context::stop_requested() const { return stop_token().stop_requested(); }

void Context::add_record(std::string_view topic, std::string body, std::string_view key) const {
  run_->emit({std::string{topic}, std::move(body), std::string{key}});
}

void Context::add_follow_up(std::string_view queue, std::string body,
                            const JobOptions& options) const {
  run_->follow_up(detail::to_runtime(queue, std::move(body), options));
}

}  // namespace muster
