#pragma once

// What `--json` prints. Each function gives one line of ASCII, without a line break.

#include <functional>
#include <string>
#include <string_view>

#include "cli/commands.hpp"
#include "protocol/json/json.hpp"
#include "protocol/operations/inspection.hpp"

namespace muster::cli {

using protocol::is_utf8;
using protocol::ReplyVisitor;

/// What becomes of an object's bodies and results.
enum class Payloads {
  /// They come last, after their `encoding`: "text" if all are UTF-8, and otherwise "base64".
  encoded,
  as_text,  ///< As from `json_string`.
  left_out,
};

/// The parts that `declare` shows to the visitor, in the shape that RESP gives them: a tuple or a
/// record is an object, and a lone part is only its value.
std::string to_json(const std::function<void(ReplyVisitor&)>& declare,
                    Payloads payloads = Payloads::encoded);

template <class Spec>
std::string json_reply(const Spec& spec, typename Spec::Value& reply) {
  return to_json([&](ReplyVisitor& out) { spec.visit_reply(out, reply, {}); }, Payloads::as_text);
}

/// `declare(out, item)` declares each item.
template <class Item>
std::string json_list(std::vector<Item>& items, auto declare) {
  return to_json([&](ReplyVisitor& out) { out.list("", items, declare); }, Payloads::left_out);
}

std::string json_job(protocol::JobReport& job);
/// With its `result` or its `error`.
std::string json_child(const runtime::ChildOutcome& child);
/// A step's `value`, with its `encoding`.
std::string json_value(const std::string& bytes);
/// Bytes that are not UTF-8 are escaped first, as they would be for a terminal.
std::string json_string(std::string_view bytes);

/// Prints a job's id, or `{"id":"ID"}`.
void print_id(const ClientOptions& options, const std::string& id);

/// Prints a line such as `deleted NAME`, or `{"deleted":"NAME"}`.
void print_done(const ClientOptions& options, std::string_view verb, std::string_view name);

}  // namespace muster::cli
