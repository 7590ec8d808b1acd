#include "gateways/sqs/attributes.hpp"

#include <algorithm>

#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"
#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

/// Those that a queue may lack, each between spaces.
constexpr std::string_view only_for_fifo =
    " FifoQueue ContentBasedDeduplication DeduplicationScope FifoThroughputLimit ";
constexpr std::string_view only_if_set =
    " RedrivePolicy RedriveAllowPolicy Policy KmsMasterKeyId KmsDataKeyReusePeriodSeconds ";

constexpr const char* key_reuse = "KmsDataKeyReusePeriodSeconds";
constexpr const char* default_key_reuse = "300";

bool is_among(std::string_view names, const std::string& name) {
  return is_word(name, limits::name_bytes) &&
         names.find(' ' + name + ' ') != std::string_view::npos;
}

Fault unknown_attribute(const std::string& name) {
  return {codes::attribute_name, "Unknown Attribute " + runtime::printable(name, 100) + '.'};
}

void read_redrive_policy(const Call& call, const std::string& value,
                         runtime::QueueSettings& settings) {
  settings.dead_letter_queue = "";
  settings.attempts = UINT32_MAX;
  if (value.empty()) return;
  const Json document = read_document("RedrivePolicy", value);
  const Input policy{document, false};
  settings.dead_letter_queue =
      call.named_by("sqs", policy.find("deadLetterTargetArn").value_or(""));
  settings.attempts = policy.number("maxReceiveCount", {1, 1'000}).value_or(10);
}

/// Whether a queue with this RedriveAllowPolicy takes the dead letters of `source`.
bool takes_dead_letters(std::string_view value, const std::string& source) {
  if (value.empty()) return true;
  const Json document = read_document("RedriveAllowPolicy", value);
  const Input policy{document, false};
  const std::string permission = policy.find("redrivePermission").value_or("");
  const std::vector<std::string> arns = policy.texts("sourceQueueArns");
  if (permission == "byQueue")
    return std::ranges::any_of(arns, [&](const auto& arn) { return arn.ends_with(':' + source); });
  if (permission == "allowAll" || permission == "denyAll") return permission == "allowAll";
  throw Fault{codes::attribute_value, "redrivePermission must be allowAll, denyAll or byQueue"};
}

/// One that is only kept. An empty value removes it.
void read_note(const std::string& name, const std::string& value, runtime::Relabel& notes) {
  if (name != "SqsManagedSseEnabled" && name != "FifoThroughputLimit" &&
      !is_among(only_if_set, name))
    throw unknown_attribute(name);
  if (value.empty()) return notes.unset.push_back(name);
  if (!is_xml_text(value)) throw Fault{codes::attribute_value, name + " must be text"};
  if (name == "Policy") read_document(name, value);
  if (name == "RedriveAllowPolicy") takes_dead_letters(value, "");
  if (name == key_reuse) read_amount(name, value, {60, 86'400});
  if (name == "SqsManagedSseEnabled") read_flag(name, value);
  if (name == "FifoThroughputLimit") read_choice(name, value, "perQueue", "perMessageGroupId");
  notes.set.push_back({name, value});
}

void read_queue_attribute(const Call& call, const std::string& name, const std::string& value,
                          runtime::QueueChange& change) {
  const auto time = [&](Range range) { return in_seconds(read_amount(name, value, range)); };
  if (name == "VisibilityTimeout") {
    change.settings.lease = std::max(time({0, limits::visibility_seconds}), runtime::Millis{1});
  } else if (name == "DelaySeconds") {
    change.delay = time({0, limits::delay_seconds});
  } else if (name == "ReceiveMessageWaitTimeSeconds") {
    change.wait = time({0, limits::wait_seconds});
  } else if (name == "MessageRetentionPeriod") {
    change.life = time({60, 14 * 24 * 3600});
  } else if (name == "MaximumMessageSize") {
    change.max_bytes = read_amount(name, value, {1024, runtime::limits::message_bytes});
  } else if (name == "ContentBasedDeduplication") {
    change.dedup_by_content = read_flag(name, value);
  } else if (name == "DeduplicationScope") {
    change.dedup_by_group = read_choice(name, value, "queue", "messageGroup");
  } else if (name == "RedrivePolicy") {
    read_redrive_policy(call, value, change.settings);
  } else {
    read_note(name, value, change.notes);
  }
}

void check_dead_letter_queue(const std::string& source, const runtime::QueueInfo* target) {
  const auto refuse = [](const char* why) {
    throw Fault{codes::invalid_value, std::string{"the dead-letter queue of RedrivePolicy "} + why};
  };
  if (target == nullptr) return refuse("does not exist");
  if (target->declared->fifo != is_fifo(source))
    refuse("must be FIFO if, and only if, its source is");
  if (!takes_dead_letters(find_label(target->declared->notes, "RedriveAllowPolicy"), source))
    refuse("does not allow this queue in its RedriveAllowPolicy");
}

Json all_attributes(const Call& call, const runtime::QueueInfo& queue) {
  using runtime::Status;
  const runtime::Declaration& declared = *queue.declared;
  const runtime::QueueTerms& terms = declared.terms;
  const auto seconds = [](auto time) {
    return std::to_string(std::chrono::floor<std::chrono::seconds>(time).count());
  };
  Json all{
      {"QueueArn", call.arn_of("sqs", queue.name)},
      {"ApproximateNumberOfMessages", std::to_string(queue.counts[Status::ready])},
      {"ApproximateNumberOfMessagesNotVisible",
       std::to_string(queue.counts[Status::running] + queue.counts[Status::waiting])},
      {"ApproximateNumberOfMessagesDelayed", std::to_string(queue.counts[Status::scheduled])},
      {"CreatedTimestamp", seconds(declared.created.time_since_epoch())},
      {"LastModifiedTimestamp", seconds(declared.modified.time_since_epoch())},
      {"VisibilityTimeout", seconds(queue.settings.lease.value_or(runtime::defaults::visibility))},
      {"MaximumMessageSize", std::to_string(terms.max_bytes)},
      {"MessageRetentionPeriod", seconds(terms.life)},
      {"DelaySeconds", seconds(terms.delay)},
      {"ReceiveMessageWaitTimeSeconds", seconds(terms.wait)},
      {"SqsManagedSseEnabled", "true"}};
  if (declared.fifo) {
    all["FifoQueue"] = "true";
    all["ContentBasedDeduplication"] = terms.dedup_by_content ? "true" : "false";
    all["DeduplicationScope"] = terms.dedup_by_group ? "messageGroup" : "queue";
    all["FifoThroughputLimit"] = "perQueue";
  }
  if (const std::string target = queue.settings.dead_letter_queue.value_or(""); !target.empty()) {
    all["RedrivePolicy"] =
        Json{{"deadLetterTargetArn", call.arn_of("sqs", runtime::printable(target))},
             {"maxReceiveCount", queue.settings.attempts.value_or(runtime::defaults::attempts)}}
            .dump();
  }
  for (const runtime::Label& note : declared.notes) all[note.name] = call.concealed(note.value);
  if (all.contains("KmsMasterKeyId")) {
    all["SqsManagedSseEnabled"] = "false";
    all.emplace(key_reuse, default_key_reuse);
  } else if (all.value(key_reuse, "") == default_key_reuse) {
    all.erase(key_reuse);
  }
  return all;
}

}  // namespace

Step with_change(const Call& call, const std::string& queue,
                 std::function<Step(runtime::QueueChange)> then) {
  runtime::QueueChange change;
  for (const auto& [name, input] : call.input.map("Attributes", "Attribute")) {
    const std::string value = input.text();
    if (name == "FifoQueue") {
      if (read_flag(name, value) == is_fifo(queue)) continue;
      throw Fault{codes::attribute_value, "FifoQueue cannot be changed"};
    }
    // Tools that state every attribute say "false" for a standard queue.
    if (!is_fifo(queue) && is_among(only_for_fifo, name) && value != "false")
      throw unknown_attribute(name);
    read_queue_attribute(call, name, value, change);
  }
  if (!find_label(change.notes.set, "KmsMasterKeyId").empty() &&
      runtime::equal_ignoring_case(find_label(change.notes.set, "SqsManagedSseEnabled"), "true"))
    throw Fault{codes::attribute_name,
                "KmsMasterKeyId and SqsManagedSseEnabled exclude each other"};
  const std::string target = change.settings.dead_letter_queue.value_or("");
  if (target.empty()) return then(std::move(change));
  return ask(runtime::Query{runtime::ShowQueue{target}},
             [queue, change, then = std::move(then)](const runtime::Reply& reply) {
               check_dead_letter_queue(queue, declared_queue(reply));
               return then(change);
             });
}

Json describe_queue(const Call& call, const runtime::QueueInfo& queue,
                    const std::vector<std::string>& wanted) {
  const Json all = all_attributes(call, queue);
  Json chosen = Json::object();
  for (const std::string& name : wanted) {
    if (name == "All") {
      chosen = all;
    } else if (all.contains(name)) {
      chosen[name] = all.at(name);
    } else if (!is_among(only_if_set, name) && !is_among(only_for_fifo, name)) {
      throw unknown_attribute(name);
    }
  }
  return chosen;
}

std::uint32_t read_amount(const std::string& name, const std::string& value, Range range) {
  if (const auto number = number_in(value, range)) return *number;
  throw Fault{codes::attribute_value, outside(name, value, range)};
}

bool read_choice(const std::string& name, const std::string& value, const std::string& first,
                 const std::string& second) {
  if (runtime::equal_ignoring_case(value, second)) return true;
  if (runtime::equal_ignoring_case(value, first)) return false;
  throw Fault{codes::attribute_value,
              name + " must be " + first + " or " + second + ", not " + shown(value)};
}

bool read_flag(const std::string& name, const std::string& value) {
  return read_choice(name, value, "false", "true");
}

Json read_document(const std::string& name, std::string_view value) {
  Json document = parse_json(name, value);
  if (document.is_object()) return document;
  throw Fault{codes::attribute_value, name + " must be a JSON object"};
}

}  // namespace muster::sqs
