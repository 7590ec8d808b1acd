// Making, finding, changing and removing queues.

#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/attributes.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/limits.hpp"

namespace muster::sqs {
namespace {

std::vector<runtime::Label> read_queue_tags(const Call& call, const char* name) {
  std::vector<runtime::Label> tags;
  for (const auto& [key, value] : call.input.map(name, "Tag"))
    tags.push_back(checked_tag(key, value.text()));
  return tags;
}

/// An empty map is left out, as SQS does.
Step answer_with_map(const char* key, Json map) {
  return answer(map.empty() ? Json::object() : Json{{key, std::move(map)}});
}

Step create_queue(const Call& call) {
  const std::string name = call.input.need("QueueName");
  bool fifo = false;
  for (const auto& [key, value] : call.input.map("Attributes", "Attribute"))
    fifo = fifo || (key == "FifoQueue" && read_flag(key, value.text()));
  check_new_name(name, limits::name_bytes, "FifoQueue", fifo);
  return with_change(call, call.allowed(name), [&call, name, fifo](runtime::QueueChange change) {
    change.tags.set = read_queue_tags(call, "tags");
    return ask(on_queue(name, runtime::DeclareQueue{fifo, std::move(change)}),
               [&call, name](const runtime::Reply& reply) {
                 refuse_as(reply, runtime::ErrorCode::conflict, codes::exists);
                 refuse_as(reply, runtime::ErrorCode::paused, codes::deleting);
                 check(reply);
                 return answer({{"QueueUrl", call.url_of(name)}});
               });
  });
}

Step delete_queue(const Call& call) {
  return ask_and_answer(on_queue(call.queue(), runtime::DeleteQueue{}));
}

Step purge_queue(const Call& call) {
  return ask(on_queue(call.queue(), runtime::PurgeQueue{}), [](const runtime::Reply& reply) {
    refuse_as(reply, runtime::ErrorCode::paused, codes::purging);
    check(reply);
    return answer();
  });
}

Step get_queue_url(const Call& call) {
  return with_queue(call.allowed(call.input.need("QueueName")),
                    [&call](const runtime::QueueInfo& queue) {
                      return answer({{"QueueUrl", call.url_of(queue.name)}});
                    });
}

Step list_queues(const Call& call) {
  return with_queue_names(
      [prefix = call.input.find("QueueNamePrefix").value_or("")](const runtime::QueueInfo& queue) {
        return queue.name.starts_with(prefix);
      },
      [&call](const Names& names) { return answer_with_urls(call, names, "QueueUrls"); });
}

Step get_queue_attributes(const Call& call) {
  return with_queue(call.queue(), [&call](const runtime::QueueInfo& queue) {
    return answer_with_map(
        "Attributes",
        describe_queue(call, queue, call.input.texts("AttributeNames", "AttributeName")));
  });
}

Step set_queue_attributes(const Call& call) {
  const std::string name = call.queue();
  return with_change(call, name, [name](runtime::QueueChange change) {
    return ask_and_answer(on_queue(name, runtime::AmendQueue{std::move(change)}));
  });
}

Step retag_queue(const Call& call, runtime::Relabel tags) {
  if (tags.set.empty() && tags.unset.empty())
    throw Fault{codes::missing, "The request must contain at least one tag."};
  return ask_and_answer(on_queue(call.queue(), runtime::AmendQueue{{.tags = std::move(tags)}}));
}

Step tag_queue(const Call& call) { return retag_queue(call, {read_queue_tags(call, "Tags")}); }

Step untag_queue(const Call& call) {
  return retag_queue(call, {.unset = call.input.texts("TagKeys", "TagKey")});
}

Step list_queue_tags(const Call& call) {
  return with_queue(call.queue(), [](const runtime::QueueInfo& queue) {
    return answer_with_map("Tags", to_object(queue.declared->tags));
  });
}

}  // namespace

std::span<const Action> queue_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"CreateQueue", For::admin, create_queue},
      {"DeleteQueue", For::admin, delete_queue},
      {"PurgeQueue", For::admin, purge_queue},
      {"GetQueueUrl", For::everyone, get_queue_url},
      {"ListQueues", For::everyone, list_queues},
      {"GetQueueAttributes", For::everyone, get_queue_attributes},
      {"SetQueueAttributes", For::admin, set_queue_attributes},
      {"TagQueue", For::admin, tag_queue},
      {"UntagQueue", For::admin, untag_queue},
      {"ListQueueTags", For::everyone, list_queue_tags},
  });
  return actions;
}

}  // namespace muster::sqs
