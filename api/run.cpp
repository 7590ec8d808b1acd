#include "api/run.hpp"

#include <utility>

#include "api/tasks/errors.hpp"
#include "runtime/model/limits.hpp"

namespace muster::detail {

Run::Run(actors::Attempt& attempt, std::shared_ptr<TaskServices> services,
         std::function<void()> on_settled)
    : journal_(std::make_shared<Journal>(attempt, std::move(services), std::move(on_settled))) {}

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
  if (const Frame* frame = Frame::current(*journal_); frame && frame->retried() != nullptr) {
    throw Error{ErrorCode::invalid,
                "a follow-up inside a step or a loop would be lost when that is skipped; add it "
                "outside, or spawn a child"};
  }
  const std::size_t bytes = job.body.size();
  runtime::Command add = runtime::Add{.job = std::move(job)};
  require_valid(add);

  const std::lock_guard lock{mutex_};
  make_room(bytes);
  follow_ups_.push_back(std::move(std::get<runtime::Add>(add).job));
}

void Run::finish(std::string result) {
  const std::lock_guard lock{mutex_};
  journal_->settle(actors::Finished{std::move(result), std::exchange(follow_ups_, {}),
                                    std::exchange(records_, {})});
}

void Run::fail(actors::Failed failed) const {
  journal_->settle(journal_->attribute(std::move(failed)));
}

actors::Outcome run_handler(const Handler& handler, actors::Attempt& attempt,
                            const std::shared_ptr<TaskServices>& services) {
  return Journal::serve(attempt, services, [&](Journal& journal) {
    const auto run = std::make_shared<Run>(journal);
    Context context{run};
    try {
      run->finish(handler(context, attempt.grant().body));
    } catch (...) {
      run->fail(current_failure());
    }
  });
}

}  // namespace muster::detail
