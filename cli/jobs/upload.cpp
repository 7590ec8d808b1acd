#include "cli/jobs/upload.hpp"

#include <fmt/core.h>

#include "cli/failure.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::cli {

void Upload::send_all() try {
  if (file_.jobs() == 0) return complain("the file holds no jobs");
  ProgressBar progress{"adding", file_.jobs()};
  while (send_batch()) {
    receive_batch();
    progress.show(jobs_);
  }
} catch (const Failure& failure) {
  throw Failure{failure.what() + account()};
}

bool Upload::send_batch() {
  std::vector<Place> batch;
  for (std::size_t bytes = 0; batch.size() < upload_batch && bytes < upload_batch_bytes;) {
    const auto line = file_.next();
    if (!line) break;
    protocol::AddJob job = hooks_.job(line->body);
    // A pipeline stays on its server, so first find one that can answer for the queue.
    if (std::exchange(must_pick_server_, false))
      client_.call(protocol::get_queue_length, {job.add.job.queue});
    client_.send(protocol::add_job, std::move(job));
    batch.push_back({++jobs_, line->number});
    bytes += line->body.size();
  }
  if (batch.empty()) return false;
  last_sent_line_ = batch.back().line;
  unanswered_.assign(batch.rbegin(), batch.rend());
  return true;
}

void Upload::receive_batch() {
  std::string refusal;
  for (; !unanswered_.empty(); unanswered_.pop_back()) {
    const auto [job, line] = unanswered_.back();
    if (auto added = client_.receive(protocol::add_job)) {
      hooks_.on_added(added->id, line);
      added_.add(job, line);
    } else if (added.error().code == runtime::ErrorCode::conflict) {
      present_.add(job, line);
    } else {
      (added.error().code == runtime::ErrorCode::unknown ? doubtful_ : refused_).add(job, line);
      if (refusal.empty())
        refusal = fmt::format("line {}: {}", line, client::describe(added.error()));
    }
  }
  if (!refusal.empty()) throw Failure{refusal};
  hooks_.on_batch_end();
}

std::string Upload::account() {
  for (; !unanswered_.empty(); unanswered_.pop_back()) {
    doubtful_.add(unanswered_.back().job, unanswered_.back().line);
  }
  std::string text = "\n  added: " + added_.describe();
  if (!present_.empty()) text += "\n  there already: " + present_.describe();
  if (!doubtful_.empty()) text += "\n  perhaps added: " + doubtful_.describe();
  if (!refused_.empty()) text += "\n  refused: " + refused_.describe();
  if (last_sent_line_ < file_.last_job_line()) {
    text += fmt::format("\n  not sent: line {} and on", last_sent_line_ + 1);
  }
  return text;
}

}  // namespace muster::cli
