#include "cli/worker/remote_broker.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "actors/pool/outcome.hpp"
#include "client/client.hpp"
#include "client/hedge.hpp"
#include "protocol/operations/journal.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/steps.hpp"
#include "runtime/model/overloaded.hpp"

namespace muster::cli {
namespace {

using runtime::ErrorCode;
using runtime::Reply;
using Servers = std::vector<runtime::Address>;

/// Short, so that the default lease outlasts a frozen server.
constexpr client::Patience worker_patience{.silence = std::chrono::seconds{5}};

constexpr std::size_t large_bytes = 64 << 10;

/// Null unless that is the call's one operation.
const runtime::Finish* finish_in(const actors::Call& call) {
  if (call.operations.size() != 1) return nullptr;
  return std::get_if<runtime::Finish>(std::get_if<runtime::Command>(&call.operations.front()));
}

bool can_share_pipeline(const std::vector<actors::Call>& calls) {
  if (calls.size() != 2 || calls.back().operations.size() != 1) return false;
  const runtime::Finish* finish = finish_in(calls.front());
  return finish != nullptr && finish->result.size() <= large_bytes && finish->follow_ups.empty() &&
         finish->records.empty() && !finish->change &&
         std::holds_alternative<runtime::Fetch>(calls.back().operations.front());
}

template <class Value>
Reply as_reply(runtime::Result<Value> result) {
  return result ? Reply{std::move(*result)} : Reply{std::move(result.error())};
}

template <class Value>
Reply as_reply(runtime::Result<std::optional<Value>> result) {
  if (!result) return std::move(result.error());
  return *result ? Reply{std::move(**result)} : Reply{runtime::Nothing{}};
}

Reply not_over_resp() {
  return runtime::Error{ErrorCode::invalid, "a worker cannot ask this over RESP"};
}

Reply fetch_jobs(client::Client& client, const runtime::Fetch& fetch, const std::stop_token& stop) {
  using runtime::Millis;
  protocol::LeaseJobs request{
      .fetch = fetch, .no_hang = fetch.wait == Millis{0}, .with_details = true};
  for (Millis left = fetch.wait.value_or(Millis::max());;) {
    const Millis slice = std::min(left, client::Wait::slice);
    request.fetch.wait = slice;
    auto leased = client.try_call(protocol::lease_jobs, request,
                                  request.no_hang ? client::Wait{} : client::Wait{slice, stop});
    left -= slice;
    if (!leased || !leased->grants.empty() || left == Millis{0} || stop.stop_requested())
      return as_reply(std::move(leased));
  }
}

/// A pool renews for as long as it fetched, which is what HEARTBEAT does.
Reply renew_lease(client::Client& client, const runtime::JobRef& token) {
  auto renewals = client.try_call(protocol::renew_leases, {{to_string(token)}});
  if (!renewals) return renewals.error();
  if (renewals->empty()) throw client::Failure{protocol::MalformedReply{}.what()};
  const protocol::Renewal& renewal = renewals->front();
  return renewal.error ? Reply{*renewal.error} : runtime::Renewed{.left = renewal.left};
}

/// A pool renews no lease once its handler has ended, and on a slow link a large result may take
/// longer to arrive than the lease lasts. So a second client renews it meanwhile.
Reply send_result(client::Client& client, const Servers& servers, runtime::Finish finish) {
  const auto renew = [&servers, token = finish.job](const std::stop_token& sent) {
    client::Client renewer{servers, worker_patience};
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, sent, std::chrono::seconds{1},
                           [&] { return sent.stop_requested(); })) {
      try {
        renew_lease(renewer, token);
      } catch (const client::Failure&) {
        // The result meets the same outage, and reports it.
      }
    }
  };
  const auto renewing = finish.result.size() > large_bytes ? std::jthread{renew} : std::jthread{};
  return as_reply(client.try_call(protocol::finish_job, std::move(finish)));
}

Reply send_heartbeat(client::Client& client, const runtime::Heartbeat& heartbeat) {
  if (heartbeat.progress) {
    // Its reply is in whole seconds, which is too coarse for a pool.
    auto extended = client.try_call(protocol::extend_lease, heartbeat);
    if (!extended || !heartbeat.duration) return as_reply(std::move(extended));
  }
  return renew_lease(client, heartbeat.job);
}

Reply read_joined(client::Client& client, const runtime::Step& step, const runtime::Join& join) {
  auto page = client.try_call(protocol::join_children, {step.job, step.name, join});
  // RESP does not say how many there are, so the reader must go on until a page is empty.
  if (page) page->total = UINT32_MAX;
  return as_reply(std::move(page));
}

Reply send_step(client::Client& client, runtime::Step& step) {
  const auto send = [&](const auto& spec, auto& action) {
    return as_reply(client.try_call(spec, {step.job, step.name, std::move(action)}));
  };
  return std::visit(
      runtime::Overloaded{[&](runtime::Spawn& spawn) { return send(protocol::spawn_child, spawn); },
                          [&](runtime::MapItems& map) { return send(protocol::map_items, map); },
                          [&](runtime::Undo& undo) { return send(protocol::add_undo, undo); },
                          [&](runtime::Join& join) { return read_joined(client, step, join); },
                          [](auto& /*in_an_exchange*/) { return not_over_resp(); }},
      step.action);
}

Reply send_query(client::Client& client, const runtime::Query& query) {
  if (const auto* read = std::get_if<runtime::ReadRecord>(&query))
    return as_reply(client.try_call(protocol::read_record, *read));
  if (const auto* show = std::get_if<runtime::ShowStep>(&query))
    return as_reply(client.try_call(protocol::show_step, *show));
  if (const auto* get = std::get_if<runtime::GetStep>(&query))
    return as_reply(client.try_call(protocol::get_step, *get));
  return not_over_resp();
}

Reply perform_remotely(client::Client& client, const Servers& servers,
                       runtime::Operation& operation, const std::stop_token& stop) try {
  if (const auto* fetch = std::get_if<runtime::Fetch>(&operation))
    return fetch_jobs(client, *fetch, stop);
  if (const auto* query = std::get_if<runtime::Query>(&operation))
    return send_query(client, *query);
  if (auto* command = std::get_if<runtime::Command>(&operation)) {
    if (auto broken_rule = check(*command)) return *broken_rule;
    if (auto* beat = std::get_if<runtime::Heartbeat>(command)) return send_heartbeat(client, *beat);
    if (auto* exchange = std::get_if<runtime::Exchange>(command))
      return as_reply(client.try_call(protocol::exchange_steps, std::move(*exchange)));
    if (auto* step = std::get_if<runtime::Step>(command)) return send_step(client, *step);
    if (auto* wake = std::get_if<runtime::WakeTask>(command))
      return as_reply(client.try_call(protocol::wake_task, *wake));
    if (auto* finish = std::get_if<runtime::Finish>(command))
      return send_result(client, servers, std::move(*finish));
    if (auto* fail = std::get_if<runtime::Fail>(command))
      return as_reply(client.try_call(protocol::fail_job, std::move(*fail)));
    if (auto* release = std::get_if<runtime::Release>(command))
      return as_reply(client.try_call(protocol::release_job, *release));
  }
  return not_over_resp();
} catch (const client::Unreachable& failure) {
  return runtime::Error{ErrorCode::unavailable, failure.what()};
} catch (const client::Failure& failure) {
  return runtime::Error{ErrorCode::unknown, failure.what()};
}

}  // namespace

/// The broker's mutex guards it, but for the operations of its call.
struct RemoteBroker::CallThread {
  std::optional<actors::Call> call;
  std::optional<actors::Call> finish;  ///< It goes ahead of the call, which is a fetch.
  std::stop_source stop_waiting;
  std::condition_variable has_call;
  std::jthread thread;  ///< Last, so that it is joined first.
};

RemoteBroker::RemoteBroker(std::vector<runtime::Address> servers) : servers_(std::move(servers)) {}

RemoteBroker::~RemoteBroker() {
  std::unique_lock lock{mutex_};
  for (const auto& each : threads_) each->stop_waiting.request_stop();
  // One at a time and unlocked, since a last answer may lead to a call that hands a job back.
  while (!threads_.empty()) {
    const std::shared_ptr<CallThread> last = std::move(threads_.back());
    threads_.pop_back();
    last->stop_waiting.request_stop();
    last->thread.request_stop();
    last->has_call.notify_one();
    lock.unlock();
    last->thread.join();
    lock.lock();
  }
}

void RemoteBroker::submit(std::vector<actors::Call> calls) {
  std::optional<actors::Call> finish;
  if (can_share_pipeline(calls)) {
    finish = std::move(calls.front());
    calls.erase(calls.begin());
  }
  for (actors::Call& call : calls) {
    std::unique_lock lock{mutex_};
    const std::shared_ptr<CallThread> idle = idle_thread();
    idle->call = std::move(call);
    idle->finish = std::exchange(finish, std::nullopt);
    idle->stop_waiting = {};
    lock.unlock();  // Or the thread would wake only to wait for the lock.
    idle->has_call.notify_one();
  }
}

void RemoteBroker::stop_waiting(actors::CallId call) {
  const std::lock_guard lock{mutex_};
  for (const auto& each : threads_) {
    if (each->call && each->call->id == call) each->stop_waiting.request_stop();
  }
}

std::shared_ptr<RemoteBroker::CallThread> RemoteBroker::idle_thread() {
  for (const auto& each : threads_) {
    if (!each->call) return each;
  }
  auto added = std::make_shared<CallThread>();
  added->thread =
      std::jthread{[this, &own = *added](const std::stop_token& closing) { serve(own, closing); }};
  return threads_.emplace_back(std::move(added));
}

void RemoteBroker::serve(CallThread& own, const std::stop_token& closing) {
  client::Client client{servers_, worker_patience};
  std::unique_lock lock{mutex_};
  runtime::Address last_server;
  for (;;) {
    own.has_call.wait(lock, [&] { return own.call || closing.stop_requested(); });
    if (!own.call) return;
    const std::stop_token stop = own.stop_waiting.get_token();
    std::optional<actors::Call> finish = std::exchange(own.finish, std::nullopt);
    lock.unlock();
    std::vector<Reply> replies;
    for (runtime::Operation& operation : own.call->operations) {
      auto reply =
          finish ? finish_and_fetch(client, std::move(*finish), std::get<runtime::Fetch>(operation))
                 : std::nullopt;
      finish.reset();
      replies.push_back(reply ? std::move(*reply)
                              : perform_remotely(client, servers_, operation, stop));
    }
    lock.lock();
    if (const auto* server = client.server(); server != nullptr && *server != last_server) {
      if (*server != in_use_)
        spdlog::info("moving from {} to {}", to_string(in_use_), to_string(*server));
      in_use_ = last_server = *server;
    }
    // The thread is free before the answer is out, so that the caller's next call can have it.
    auto call = std::exchange(own.call, std::nullopt);
    lock.unlock();
    call->done(std::move(replies));
    call.reset();
    lock.lock();
  }
}

// A pipeline repeats nothing. So at any trouble the finish goes to a thread of its own, which does.
std::optional<Reply> RemoteBroker::finish_and_fetch(client::Client& client, actors::Call finish,
                                                    const runtime::Fetch& fetch) {
  const protocol::LeaseJobs request{.fetch = fetch, .no_hang = true, .with_details = true};
  const auto pass_on = [&] {
    if (finish.done) submit(std::exchange(finish, {}));
  };
  if (!client.is_connected()) {
    pass_on();
    return std::nullopt;
  }
  try {
    client.send(protocol::finish_job, *finish_in(finish));
    client.send(protocol::lease_jobs, request);
    if (!client.hears_within(client::head_start)) pass_on();
    auto finished = client.receive(protocol::finish_job);
    if (!finished && actors::is_transient(finished.error())) pass_on();
    if (finish.done) std::exchange(finish.done, nullptr)({as_reply(std::move(finished))});
    auto leased = client.receive(protocol::lease_jobs, request);
    if (!leased || leased->grants.empty()) return std::nullopt;
    return std::move(*leased);
  } catch (const client::Failure& failure) {
    pass_on();
    return runtime::Error{ErrorCode::unknown, failure.what()};
  }
}

}  // namespace muster::cli
