// Dead-letter queues, and the tasks that move their messages on.

#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

using MoveState = runtime::MoveTask::State;

/// These actions have a code of their own for a queue that does not exist.
Step with_resource(const std::string& name, std::function<Step(const runtime::QueueInfo&)> then) {
  return ask(runtime::Query{runtime::ShowQueue{name}},
             [name, then = std::move(then)](const runtime::Reply& reply) {
               if (const runtime::QueueInfo* queue = declared_queue(reply)) return then(*queue);
               throw Fault{codes::no_resource, "the queue " + shown(name) + " does not exist"};
             });
}

Step with_sources(const std::string& target, std::function<Step(const Names&)> then) {
  return with_queue_names(
      [target](const runtime::QueueInfo& queue) {
        return queue.settings.dead_letter_queue == target;
      },
      std::move(then));
}

std::string task_handle(const std::string& queue, std::uint64_t number) {
  return std::to_string(number) + ':' + queue;
}

Step list_sources(const Call& call) {
  return with_queue(call.queue(), [&call](const runtime::QueueInfo& queue) {
    return with_sources(queue.name, [&call](const Names& names) {
      Step step = answer_with_urls(call, names, "queueUrls");
      step.result.emplace("queueUrls", Json::array());
      return step;
    });
  });
}

Step begin_move(const Call& call, const std::string& queue, const runtime::StartMove& start) {
  return with_sources(queue, [&call, queue, start](const Names& sources) {
    if (sources.empty())
      throw Fault{codes::invalid_value, "the source must be the dead-letter queue of some queue"};
    for (const std::string& source : sources) {
      if (start.destination.empty() && !call.covers(source))
        throw Fault{codes::denied, "this key does not cover every queue that they may go back to"};
    }
    // A message may be from a queue that has been deleted since, or that the key does not cover.
    runtime::StartMove confined = start;
    if (start.destination.empty()) confined.sources.assign(sources.begin(), sources.end());
    return ask(on_queue(queue, confined), [queue](runtime::Reply& reply) {
      return answer({{"TaskHandle", task_handle(queue, expect<runtime::Count>(reply).jobs)}});
    });
  });
}

Step start_move(const Call& call) {
  const std::string destination = call.input.find("DestinationArn").value_or("");
  const runtime::StartMove start{
      destination.empty() ? "" : call.named_by("sqs", destination),
      call.input.number("MaxNumberOfMessagesPerSecond", {1, runtime::limits::moves_per_second})};
  const std::string queue = call.named_by("sqs", call.input.need("SourceArn"));
  return with_resource(queue, [&call, queue, start](const runtime::QueueInfo&) {
    if (start.destination.empty()) return begin_move(call, queue, start);
    return with_resource(start.destination, [&call, queue, start](const runtime::QueueInfo& to) {
      if (to.declared->fifo == is_fifo(queue)) return begin_move(call, queue, start);
      throw Fault{codes::invalid_value,
                  "the destination must be FIFO if, and only if, the source is"};
    });
  });
}

Step cancel_move(const Call& call) {
  const std::string handle = call.input.need("TaskHandle");
  const std::size_t colon = handle.find(':');
  const auto number = runtime::parse_number(std::string_view{handle}.substr(0, colon));
  if (!number || colon == std::string::npos)
    throw Fault{codes::invalid_value, shown(handle) + " is not a task handle"};
  return ask(
      on_queue(call.allowed(handle.substr(colon + 1)), runtime::CancelMove{*number}),
      [](runtime::Reply& reply) {
        if (std::holds_alternative<runtime::Nothing>(reply))
          throw Fault{codes::no_resource, "the task's queue does not exist"};
        refuse_as(reply, runtime::ErrorCode::no_job, codes::no_resource);
        return answer({{"ApproximateNumberOfMessagesMoved", expect<runtime::Count>(reply).jobs}});
      });
}

Json describe_move(const Call& call, const std::string& queue, const runtime::MoveTask& task) {
  constexpr std::array states{"RUNNING", "COMPLETED", "CANCELLED", "FAILED"};
  Json entry{{"Status", states.at(static_cast<std::size_t>(task.state))},
             {"SourceArn", call.arn_of("sqs", queue)},
             {"ApproximateNumberOfMessagesMoved", task.moved},
             {"ApproximateNumberOfMessagesToMove", task.wanted},
             {"StartedTimestamp", epoch_millis(task.started)}};
  if (task.state == MoveState::running) entry["TaskHandle"] = task_handle(queue, task.number);
  if (task.state == MoveState::failed) {
    entry["FailureReason"] =
        task.turned_away ? codes::not_found.query : "CouldNotDetermineMessageSource";
  }
  if (!task.destination.empty()) entry["DestinationArn"] = call.arn_of("sqs", task.destination);
  if (task.rate) entry["MaxNumberOfMessagesPerSecond"] = *task.rate;
  return entry;
}

Step list_moves(const Call& call) {
  const std::size_t most =
      call.input.number("MaxResults", {1, runtime::limits::kept_moves}).value_or(1);
  return with_resource(call.named_by("sqs", call.input.need("SourceArn")),
                       [&call, most](const runtime::QueueInfo& queue) {
                         Json results = Json::array();
                         for (const runtime::MoveTask& task : queue.declared->moves) {
                           if (results.size() < most)
                             results.push_back(describe_move(call, queue.name, task));
                         }
                         return answer({{"Results", std::move(results)}});
                       });
}

}  // namespace

std::span<const Action> redrive_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"ListDeadLetterSourceQueues", For::readers, list_sources},
      {"StartMessageMoveTask", For::admin, start_move},
      {"CancelMessageMoveTask", For::admin, cancel_move},
      {"ListMessageMoveTasks", For::readers, list_moves},
  });
  return actions;
}

}  // namespace muster::sqs
