#include "api/durable/ref.hpp"

#include <algorithm>
#include <utility>

#include "api/client.hpp"
#include "api/durable/messages.hpp"
#include "runtime/model/text.hpp"

namespace muster {
namespace detail::durable {
namespace {

/// `shown` is the reply to a `ShowJob`.
Error not_answered(const runtime::AwaitJob& await, const runtime::Reply& shown) {
  std::string text = "message " + to_string(await.id) + " was not answered within " +
                     runtime::format_duration(await.wait.value_or(Duration{0})) +
                     ", and stays in the mailbox";
  if (const auto* job = std::get_if<runtime::JobInfo>(&shown)) {
    if (!job->waiting_for.empty()) text += "; it waits for " + job->waiting_for;
    if (!job->error.empty()) text += "; its last error: " + runtime::printable(job->error, 1'000);
  }
  return {ErrorCode::timed_out, text};
}

void submit_one(actors::Broker& broker, runtime::Operation operation,
                std::function<void(runtime::Reply)> done) {
  actors::Call call{.done = [done = std::move(done)](std::vector<runtime::Reply> replies) {
    done(std::move(replies.front()));
  }};
  call.operations.push_back(std::move(operation));
  broker.submit(std::move(call));
}

/// Calls `stored` with the message's id, or else `done` with the error.
void store_message(Client& client, const UntypedRef& to, std::string body,
                   const JobOptions& options, UntypedRef::Done done,
                   std::function<void(runtime::JobId, UntypedRef::Done)> stored) {
  runtime::Command add;
  try {
    client.require_open();
    add = runtime::Add{.job = message_job(to.queue(), to.key(), std::move(body), options)};
    require_valid(add);
  } catch (const Error& error) {
    return done({.error = error});
  }
  submit_one(client.broker(), std::move(add),
             [done = std::move(done), stored = std::move(stored)](const runtime::Reply& reply) {
               if (const auto* error = std::get_if<runtime::Error>(&reply))
                 return done({.error = to_public(*error)});
               stored(std::get<runtime::Added>(reply).id, done);
             });
}

}  // namespace

// The broker calls back, and so is still there.
void await_reply(actors::Broker& broker, const runtime::AwaitJob& await, UntypedRef::Done done,
                 int tries) {
  submit_one(broker, await, [&broker, await, tries, done = std::move(done)](runtime::Reply reply) {
    if (auto* job = std::get_if<runtime::JobInfo>(&reply)) {
      if (job->status == runtime::Status::succeeded) return done({std::move(job->result)});
      return done({.error = failure_of(*job)});
    }
    const auto* error = std::get_if<runtime::Error>(&reply);
    if (error == nullptr) {
      return submit_one(broker, runtime::Query{runtime::ShowJob{await.id}},
                        [await, done](const runtime::Reply& shown) {
                          done({.error = not_answered(await, shown)});
                        });
    }
    if (error->code != runtime::ErrorCode::unavailable) return done({.error = to_public(*error)});
    if (tries > 1) return await_reply(broker, await, done, tries - 1);
    done({.error = Error{ErrorCode::unknown_outcome,
                         "message " + to_string(await.id) + " is stored, but its reply cannot be " +
                             "had: " + runtime::printable(error->message)}});
  });
}

}  // namespace detail::durable

using detail::durable::message_job;

UntypedRef::UntypedRef(std::shared_ptr<detail::Client> client, std::string_view queue,
                       std::string_view key)
    : client_(std::move(client)), queue_(queue), key_(key) {
  detail::require_valid(runtime::Add{.job = message_job(queue, key, {}, {})});
}

bool UntypedRef::remove() const {
  const runtime::Command remove = runtime::ChangeActor{
      .queue = queue_, .key = key_, .change = {.forget = true}, .cancel_timers = true};
  return client_->ask<runtime::Count>(remove).value_or(runtime::Count{}).jobs > 0;
}

void UntypedRef::post(std::string body, const JobOptions& options, Done done) const {
  detail::durable::store_message(*client_, *this, std::move(body), options, std::move(done),
                                 [](runtime::JobId, const Done& stored) { stored({}); });
}

void UntypedRef::request(std::string body, std::optional<Duration> timeout,
                         const JobOptions& options, Done done) const {
  if (timeout) timeout = std::clamp(*timeout, Duration{0}, runtime::max_duration);
  detail::durable::store_message(
      *client_, *this, std::move(body), options, std::move(done),
      [&broker = client_->broker(), timeout](runtime::JobId id, Done answered) {
        detail::durable::await_reply(broker, {id, timeout}, std::move(answered));
      });
}

Job UntypedRef::send(std::string body, const JobOptions& options) const {
  Batch one = batch(options);
  one.add(key_, std::move(body));
  return std::move(one.finish().front());
}

std::string UntypedRef::send_and_wait(std::string body, std::optional<Duration> timeout,
                                      const JobOptions& options) const {
  const Job message = send(std::move(body), options);
  if (std::optional<std::string> reply = message.await(timeout)) return std::move(*reply);
  const runtime::JobId id = *runtime::parse_job_id(message.id());
  throw detail::durable::not_answered({id, timeout},
                                      client_->broker().ask(runtime::Query{runtime::ShowJob{id}}));
}

std::optional<std::string> UntypedRef::stored_state() const {
  auto state = client_->ask<runtime::StepValue>(runtime::Query{runtime::GetState{queue_, key_}});
  return state ? std::optional{std::move(state->bytes)} : std::nullopt;
}

void UntypedRef::Batch::add(std::string_view key, std::string body) {
  bytes_ += body.size();
  unsent_.emplace_back(key, std::move(body));
  if (detail::is_full_batch(unsent_.size(), bytes_)) flush();
}

std::vector<Job> UntypedRef::Batch::finish() {
  flush();
  return std::move(jobs_);
}

void UntypedRef::Batch::flush() {
  std::vector<runtime::NewJob> messages;
  for (auto& [key, body] : std::exchange(unsent_, {}))
    messages.push_back(message_job(queue_, key, std::move(body), options_));
  bytes_ = 0;
  for (const runtime::Added& job : client_->add_all(std::move(messages)))
    jobs_.push_back(Job{client_, runtime::to_string(job.id), job.existed});
}

}  // namespace muster
