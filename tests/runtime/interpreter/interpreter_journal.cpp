// The steps of a scenario that concern a task's record, its exchanges, maps and streams.

#include <stdexcept>

#include "runtime/model/text.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"

namespace muster::runtime::test {
namespace {

/// From a list such as "approve,abort,child,1h".
First first_of(const std::string& list) {
  First first;
  for (const std::string& each : split_at(',', list)) {
    if (const auto within = parse_duration(each)) {
      first.within = within;
    } else if (each == "child") {
      first.child = true;
    } else {
      first.signals.push_back(each);
    }
  }
  return first;
}

/// Adds one such as "set:charge:5".
void add_part(Exchange& exchange, const std::vector<std::string>& part,
              const std::string& padding) {
  using Kind = WaitFor::Kind;
  const std::string& sort = part.at(0);
  const std::string& name = part.at(1);
  const auto number = [&](std::size_t i) {
    return static_cast<std::uint32_t>(std::stoul(part.at(i)));
  };
  const auto time = [&](std::size_t i) {
    return i < part.size() ? parse_duration(part[i]) : std::nullopt;
  };
  if (sort == "set" || sort == "checkpoint") {
    (sort == "set" ? exchange.values : exchange.checkpoints)
        .push_back({name, part.at(2) + padding});
  } else if (sort == "write") {
    exchange.writes.push_back({name, part.at(2) + padding});
    if (part.size() > 3) exchange.writes.back().position = WritePosition{number(3), number(4)};
  } else if (sort == "failed") {
    exchange.failures.push_back({name, {.error = "boom", .attempts = number(2), .delay = time(3)}});
  } else if (sort == "sleep") {
    exchange.waits.push_back({.name = name, .kind = Kind::sleep, .within = time(2)});
  } else if (sort == "await") {
    exchange.waits.push_back(
        {.name = name, .kind = Kind::await, .signals = {name}, .within = time(2)});
  } else if (sort == "first") {
    const First first = first_of(part.at(2));
    exchange.waits.push_back({name, Kind::first, first.signals, first.child, false, first.within});
  } else if (sort == "join" || sort == "any") {
    exchange.waits.push_back({.name = name, .kind = Kind::join, .any = sort == "any"});
  } else if (sort == "retry") {
    exchange.waits.push_back({name, Kind::retry});
  } else {
    throw std::invalid_argument{"an exchange has no '" + sort + "'"};
  }
}

std::string entry_word(const StepEntry& entry) {
  std::string text = entry.name + ':' + std::string{name(entry.state)};
  if (!entry.winner.empty()) text += ':' + entry.winner;
  const bool is_id = entry.kind == StepEntry::Kind::child || entry.state == StepEntry::State::child;
  if (entry.value && !entry.value->empty() && !is_id) text += ':' + value_word(*entry.value);
  if (entry.total > 0) text += ':' + std::to_string(entry.total);
  for (const ChildOutcome& child : entry.children) text += ',' + child.name;
  return text;
}

/// If there are many, only their number.
std::string list_word(const std::vector<std::string>& items) {
  return items.size() > 10 ? std::to_string(items.size()) + " items" : join(items);
}

std::string entries_word(const std::vector<StepEntry>& entries) {
  std::vector<std::string> items;
  items.reserve(entries.size());
  for (const StepEntry& entry : entries) items.push_back(entry_word(entry));
  return list_word(items);
}

std::string page_word(const RecordPage& page) {
  return entries_word(page.entries) + (page.next == 0 ? "" : " next:" + std::to_string(page.next));
}

}  // namespace

std::optional<Operation> Interpreter::journal_operation(Step& step) {
  const std::string& verb = step.verb;
  const std::vector<std::string>& words = step.words;
  if (verb == "steps") return Command{exchange(step)};
  if (verb == "wake") return Command{WakeTask{job(words.at(0))}};
  if (verb == "first")
    return Command{runtime::Step{job(words.at(0)), words.at(1), first_of(words.at(2))}};
  if (verb == "map") return Command{runtime::Step{job(words.at(0)), words.at(1), map_items(step)}};
  if (verb == "record") return Query{ReadRecord{job(words.at(0)), step.number("from").value_or(0)}};
  if (verb == "step") return Query{ShowStep{job(words.at(0)).id, words.at(1)}};
  if (verb == "find") return Query{FindJob{words.at(0), words.at(1)}};
  if (verb == "write") {
    const std::string item = words.at(2) + std::string(step.number("padding").value_or(0), ' ');
    return Command{WriteStream{job(words.at(0)), words.at(1),
                               std::vector(step.number("copies").value_or(1), item)}};
  }
  if (verb != "follow") return std::nullopt;
  return FollowStream{{job(words.at(0)).id, words.at(1), step.number("from").value_or(0),
                       step.number("count").value_or(1'000)},
                      step.duration("wait").value_or(Millis{0})};
}

Exchange Interpreter::exchange(Step& step) {
  if (!step.flag("again")) ++last_exchange_;
  Exchange exchange{.job = job(step.words.at(0)),
                    .number = last_exchange_ - step.number("back").value_or(0),
                    .progress = step.text("progress"),
                    .suspend = step.flag("suspend"),
                    .keeper = {step.number("keeper").value_or(0)}};
  const std::string padding(step.number("padding").value_or(0), ' ');
  const std::optional<std::uint32_t> copies = step.number("copies");
  for (std::size_t i = 1; i < step.words.size(); ++i) {
    for (std::uint32_t copy = 1; copy <= copies.value_or(1); ++copy) {
      std::vector<std::string> part = split_at(':', step.words[i]);
      if (copies) part.at(1) += std::to_string(copy);
      add_part(exchange, part, padding);
    }
  }
  return exchange;
}

MapItems Interpreter::map_items(Step& step) {
  MapItems map{.job = {step.words.at(2), "", job_options(step)},
               .first = step.number("from").value_or(0),
               .parallel = step.number("parallel"),
               .fail_fast = step.flag("fail-fast"),
               .undoable = step.flag("undoable")};
  for (std::uint32_t i = 0, items = step.number("items").value_or(0); i < items; ++i)
    map.items.push_back({step.words.at(1) + std::to_string(map.first + i)});
  return map;
}

std::optional<std::string> Interpreter::journal_word(const Reply& reply) {
  if (const auto* entry = std::get_if<StepEntry>(&reply)) return entry_word(*entry);
  if (const auto* page = std::get_if<RecordPage>(&reply)) return page_word(*page);
  if (const auto* exchanged = std::get_if<Exchanged>(&reply)) {
    if (exchanged->suspended) return "suspended";
    const std::optional<Millis>& due_in = exchanged->due_in;
    return entries_word(exchanged->entries) + (due_in ? " due:" + format_duration(*due_in) : "") +
           (exchanged->pause > Millis{0} ? " pause:" + format_duration(exchanged->pause) : "");
  }
  const auto* page = std::get_if<StreamItems>(&reply);
  if (page == nullptr) return std::nullopt;
  std::vector<std::string> items;
  items.reserve(page->items.size());
  for (const std::string& item : page->items) items.push_back(value_word(item));
  return list_word(items) + " next:" + std::to_string(page->next) + (page->ended ? " ended" : "");
}

std::string Interpreter::resumption_word(const std::string& name) const {
  const std::vector<Grant>& grants = grants_.at(name);
  const auto& resumption = grants.back().resumption;
  if (!resumption) return "no record";
  const auto earlier =
      std::ranges::find(grants, resumption->resumes.value_or(Fence{}), &Grant::fence);
  std::string text =
      resumption->resumes ? "resumes:" + std::to_string(earlier - grants.begin() + 1) + ' ' : "";
  text += page_word(resumption->record);
  return resumption->written == 0 ? text : text + " written:" + std::to_string(resumption->written);
}

}  // namespace muster::runtime::test
