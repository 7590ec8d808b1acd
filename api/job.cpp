#include "muster/job.hpp"

#include "api/client.hpp"

namespace muster {
namespace {

/// A handle's id was written by the runtime, so it reads back.
runtime::JobId parse(const std::string& id) { return *runtime::parse_job_id(id); }

bool act_on(detail::Client& client, const std::string& id, runtime::Bulk::Action action) {
  const runtime::Command command = runtime::Bulk{action, {{.id = parse(id)}}};
  return client.ask<runtime::Count>(command).value_or(runtime::Count{}).jobs > 0;
}

}  // namespace

std::string_view to_string(Status status) { return runtime::name(detail::to_runtime(status)); }

Job::Job(std::shared_ptr<detail::Client> client, std::string id, bool existed)
    : client_(std::move(client)), id_(std::move(id)), existed_(existed) {}

JobInfo Job::info() const {
  auto job = client_->ask<runtime::JobInfo>(runtime::Query{runtime::ShowJob{parse(id_)}});
  if (!job) throw Error{ErrorCode::not_found, "there is no job " + id_};
  return detail::to_public(std::move(*job));
}

std::vector<JobEvent> Job::history() const {
  auto timeline = client_->ask<runtime::Timeline>(runtime::Query{runtime::ShowHistory{parse(id_)}});
  if (!timeline) throw Error{ErrorCode::not_found, "there is no job " + id_};
  std::vector<JobEvent> events;
  for (runtime::Event& event : timeline->events)
    events.push_back(detail::to_public(std::move(event)));
  return events;
}

void Job::send_signal(std::string_view name, std::string payload,
                      const SignalOptions& options) const {
  runtime::Signal signal{parse(id_), std::string{name}, std::move(payload)};
  if (!options.dedup.empty()) signal.dedup = options.dedup;
  client_->ask<runtime::Done>(runtime::Command{std::move(signal)});
}

void Job::follow_items(std::string_view stream, const FollowOptions& options,
                       const std::function<bool(std::string&)>& visit) const {
  runtime::FollowStream follow{.read = {parse(id_), std::string{stream}, options.from}};
  if (options.wait) follow.wait.reset();
  while (auto page = client_->ask<runtime::StreamItems>(follow)) {
    for (std::string& item : page->items) {
      if (!visit(item)) return;
    }
    if (page->ended || (page->items.empty() && !options.wait)) return;
    follow.read.from = page->next;
  }
}

std::optional<std::string> Job::find_step_value(std::string_view name) const {
  using State = runtime::StepEntry::State;
  auto entry = client_->ask<runtime::StepEntry>(
      runtime::Query{runtime::ShowStep{parse(id_), std::string{name}}});
  if (!entry || (entry->state != State::done && entry->state != State::signal)) return std::nullopt;
  return std::move(entry->value);
}

bool Job::cancel() const { return act_on(*client_, id_, runtime::Bulk::Action::cancel); }

void Job::redrive_from(std::string_view step) const {
  client_->ask<runtime::Count>(runtime::Command{runtime::Rewind{parse(id_), std::string{step}}});
}

void Job::redrive_encoded(std::string body, std::optional<std::string> from_step) const {
  client_->ask<runtime::Count>(
      runtime::Command{runtime::Redrive{parse(id_), std::move(body), std::move(from_step)}});
}

bool Job::redrive() const { return act_on(*client_, id_, runtime::Bulk::Action::redrive); }

bool Job::remove() const { return act_on(*client_, id_, runtime::Bulk::Action::remove); }

std::optional<std::string> Job::await(std::optional<Duration> timeout) const {
  auto job = client_->await(parse(id_), timeout);
  if (!job) return std::nullopt;
  if (job->status == runtime::Status::succeeded) return std::move(job->result);
  throw detail::failure_of(*job);
}

}  // namespace muster
