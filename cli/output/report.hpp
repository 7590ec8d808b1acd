#pragma once

// Turns a server's replies into text for people or JSON for scripts. All that it returns is safe
// for a terminal. Text ends with a line break, and JSON is one line without one.

#include <span>
#include <string>
#include <string_view>

#include "client/answer.hpp"

namespace muster::cli {

bool is_utf8(std::string_view bytes);

/// From a reply to SHOW. A long body or result is cut.
std::string job_text(const Answer& job);
/// From the reply to HISTORY.
std::string timeline_text(std::span<const Answer> events);
/// From replies to SHOW, with or without their payloads.
std::string jobs_text(std::span<const Answer> jobs);
/// From replies to QSTAT.
std::string queues_text(std::span<const Answer> queues);
/// From the reply to QCONFIG.
std::string settings_text(const Answer& settings);
/// From the reply to CLUSTER STATUS. It is in cluster.cpp, with the reading of that reply.
std::string members_text(const Answer& status);
/// From the reply to TREE.
std::string tree_text(std::string_view json);

/// From a reply to SHOW. It adds `encoding`: "text" if the body and the result are both UTF-8, or
/// else "base64", in which both are then written.
std::string json_job(const Answer& job);
/// The same, and the reply to HISTORY as `history`.
std::string json_job(const Answer& job, std::span<const Answer> events);
/// A step's `value`, with its `encoding`.
std::string json_value(const std::string& bytes);
/// From an item of the reply to JOIN. Its `result` or `error` has an `encoding`.
std::string json_child(const Answer& child);
/// From an item of the reply to TREAD. Its `body` has an `encoding`.
std::string json_topic_record(const Answer& record);
/// Any reply, as it is.
std::string json_answer(const Answer& answer);
/// An object from a list of names and values, and an array of such.
std::string json_record(const Answer& fields);
std::string json_records(std::span<const Answer> records);
/// From replies to SHOW or QSTAT, without bodies and results.
std::string json_listing(std::span<const Answer> records);
/// The same JSON, with every character beyond ASCII escaped.
std::string json_ascii(std::string_view json);
/// Bytes that are not UTF-8 are escaped first, as they would be for a terminal.
std::string json_string(std::string_view bytes);

}  // namespace muster::cli
