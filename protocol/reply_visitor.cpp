#include "protocol/reply_visitor.hpp"

#include <functional>

namespace muster::protocol {
namespace {

template <class Parsed>
auto well_formed(Parsed parsed) {
  if (!parsed) throw MalformedReply{};
  return std::move(*parsed);
}

template <class Enum>
Enum by_name(std::string_view text, Enum last) {
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (name(static_cast<Enum>(number)) == text) return static_cast<Enum>(number);
  }
  throw MalformedReply{};
}

}  // namespace

std::string to_wire(const runtime::JobId& id) { return to_string(id); }
std::string to_wire(const runtime::JobRef& token) { return to_string(token); }
std::string to_wire(const runtime::Resources& amounts) { return to_string(amounts); }
std::string to_wire(runtime::WallTime time) { return runtime::format_time(time); }

std::string_view to_wire(runtime::Pause pause) {
  if (pause.in) return pause.out ? "all" : "in";
  return pause.out ? "out" : "none";
}

void from_wire(const Leaf& leaf, runtime::JobId& id) {
  id = well_formed(runtime::parse_job_id(leaf.text));
}

void from_wire(const Leaf& leaf, runtime::JobRef& token) {
  token = well_formed(runtime::parse_job_ref(leaf.text));
}

void from_wire(const Leaf& leaf, runtime::Resources& amounts) {
  amounts = well_formed(runtime::parse_resources(leaf.text));
}

void from_wire(const Leaf& leaf, runtime::WallTime& time) {
  time = well_formed(runtime::parse_time(leaf.text));
}

void from_wire(const Leaf& leaf, runtime::Status& status) {
  status = well_formed(runtime::parse_status(leaf.text));
}

void from_wire(const Leaf& leaf, runtime::Pause& pause) {
  pause = {.in = leaf.text == "in" || leaf.text == "all",
           .out = leaf.text == "out" || leaf.text == "all"};
}

/// A kind that only a later release knows is read as `omitted`.
void from_wire(const Leaf& leaf, runtime::Event::Kind& kind) {
  using Kind = runtime::Event::Kind;
  for (kind = {}; kind != Kind::omitted && name(kind) != leaf.text;)
    kind = static_cast<Kind>(static_cast<int>(kind) + 1);
}

void from_wire(const Leaf& leaf, runtime::StepEntry::Kind& kind) {
  kind = by_name(leaf.text, runtime::StepEntry::Kind::map);
}

void from_wire(const Leaf& leaf, runtime::StepEntry::State& state) {
  state = by_name(leaf.text, runtime::StepEntry::State::timeout);
}

void from_wire(const Leaf& leaf, runtime::Overlap& overlap) {
  overlap = well_formed(runtime::parse_overlap(leaf.text));
}

void from_wire(const Leaf& leaf, runtime::CatchUp& catch_up) {
  catch_up = well_formed(runtime::parse_catch_up(leaf.text));
}

void ReplyVisitor::optional_payload(std::string_view name, std::optional<std::string>& bytes,
                                    Leaf leaf) {
  leaf.type = Leaf::Type::payload;
  leaf.nullable = true;
  leaf.null = !bytes;
  if (bytes) leaf.text = *bytes;
  if (visit(name, leaf) && !leaf.null) bytes = leaf.text;
}

void ReplyVisitor::time_or_null(std::string_view name, std::optional<runtime::WallTime>& time) {
  std::optional<runtime::Millis> since;
  if (time) since = std::chrono::floor<runtime::Millis>(time->time_since_epoch());
  field(name, since);
  if (reads() && since) time.emplace(*since);
}

void ReplyVisitor::seconds(std::string_view name, runtime::Millis& duration, Rounding rounding) {
  using Seconds = std::chrono::seconds;
  converted(name, duration,
            rounding == Rounding::up ? ceil<Seconds>(duration) : floor<Seconds>(duration),
            std::identity{});
}

void ReplyVisitor::cursor(std::uint64_t& cursor) {
  std::string digits = std::to_string(cursor);
  field("cursor", digits, {.nullable = true, .null = is_json() && cursor == 0});
  if (reads()) cursor = well_formed(runtime::parse_number(digits));
}

void ReplyVisitor::outcome(runtime::Status status, std::string& result, std::string& error) {
  const bool succeeded = status == runtime::Status::succeeded;
  if (succeeded || describes())
    field("result", result, {.type = Leaf::Type::payload, .sometimes = true});
  if (!succeeded || describes()) field("error", error, {.sometimes = true});
}

}  // namespace muster::protocol
