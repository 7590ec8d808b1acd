#pragma once

// A parameter's type says how its value is read from words, and spelled as words. Most have
//
//   static Value read(Arguments& in, What what);
//   static std::string spell(const Value& value);
//
// and then suit a member that is a Value, an optional one, a boxed one or a list of them. One that
// takes several words, or sets several members, works on the member itself:
//
//   static void read(Arguments& in, Member& member, What what);
//   static void spell(const Member& member, Spelling& out);

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "protocol/arguments.hpp"
#include "runtime/model/box.hpp"
#include "runtime/model/text.hpp"

namespace muster::protocol {

/// A command's name and arguments.
using Words = std::vector<std::string>;

/// Names a value in an error's message.
using What = std::string_view;

/// What a value is in JSON.
enum class Kind : std::uint8_t {
  flag,
  text,
  number,
  duration,
  timeout,
  resources,
  payload,
  two_numbers,
  two_durations,
  object,
  settings,  ///< Each field that no other parameter takes, as a name and a value.
};

/// Where one parameter's words go.
struct Spelling {
  Words& words;
  std::string_view keyword;

  void add(std::initializer_list<std::string_view> values) {
    if (!keyword.empty()) words.emplace_back(keyword);
    words.insert(words.end(), values.begin(), values.end());
  }
};

template <class Type, class Member>
void read_into(Arguments& in, Member& member, What what) {
  if constexpr (requires { Type::read(in, member, what); }) {
    Type::read(in, member, what);
  } else if constexpr (requires { member = Type::read(in, what); }) {
    member = Type::read(in, what);
  } else {
    member.push_back(Type::read(in, what));
  }
}

/// An option that is unset, zero or empty is left out.
template <class Type, class Member>
void spell_from(const Member& member, Spelling& out) {
  if constexpr (requires { Type::spell(member, out); }) {
    Type::spell(member, out);
  } else if constexpr (requires { Type::spell(member); }) {
    if (out.keyword.empty() || member != Member{}) out.add({Type::spell(member)});
  } else if constexpr (requires { member.has_value(); }) {
    if (member) out.add({Type::spell(*member)});
  } else if constexpr (requires { *member; }) {
    spell_from<Type>(*member, out);
  } else {
    for (const auto& each : member) out.add({Type::spell(each)});
  }
}

struct Flag {
  static constexpr Kind kind = Kind::flag;
  static bool read(Arguments& /*in*/, What /*what*/) { return true; }
  static void spell(bool is_set, Spelling& out) {
    if (is_set) out.add({});
  }
};

struct Text {
  static constexpr Kind kind = Kind::text;
  static std::string read(Arguments& in, What what) { return std::string{in.text(what)}; }
  static std::string_view spell(const std::string& text) { return text; }
};

/// Any text but none.
struct Name : Text {
  static std::string read(Arguments& in, What what) { return in.name(what); }
};

/// A user's bytes. JSON has them as the `encoding` beside them says.
struct Payload : Text {
  static constexpr Kind kind = Kind::payload;
};

/// Its type is that of `most`.
template <std::uint64_t least = 0, auto most = std::uint64_t{INT64_MAX}>
struct Number {
  using Value = decltype(most);
  static constexpr Kind kind = Kind::number;
  static Value read(Arguments& in, What what) {
    return static_cast<Value>(in.number(what, least, most));
  }
  static std::string spell(Value number) { return std::to_string(number); }
};

/// How many are wanted: at least one, and any greater number will do.
struct HowMany : Number<1, UINT32_MAX> {
  static Value read(Arguments& in, What what) { return in.count(what); }
};

/// Where a scan goes on. It reads nothing unless the next word is a number.
struct ScanCursor : Number<> {
  static void read(Arguments& in, Value& cursor, What /*what*/) {
    cursor = in.accept_number().value_or(cursor);
  }
};

struct Duration {
  static constexpr Kind kind = Kind::duration;
  static runtime::Millis read(Arguments& in, What what) { return in.duration(what); }
  static std::string spell(runtime::Millis duration) { return runtime::format_duration(duration); }
};

/// Milliseconds. On the wire 0 means for ever, which in a request is unset. So an option that is
/// zero is left out, and an argument that is zero waits for a moment.
struct Timeout {
  static constexpr Kind kind = Kind::timeout;
  static std::optional<runtime::Millis> read(Arguments& in, What what) { return in.timeout(what); }
  static void spell(const std::optional<runtime::Millis>& wait, Spelling& out) {
    if (wait == runtime::Millis{0} && !out.keyword.empty()) return;
    out.add({wait ? std::to_string(std::max<std::int64_t>(wait->count(), 1)) : "0"});
  }
};

struct Time {
  static constexpr Kind kind = Kind::text;
  static runtime::WallTime read(Arguments& in, What what) { return in.time(what); }
  static std::string spell(runtime::WallTime time) { return runtime::format_time(time); }
};

struct Amounts {
  static constexpr Kind kind = Kind::resources;
  static runtime::Resources read(Arguments& in, What what) { return in.resources(what); }
  static std::string spell(const runtime::Resources& amounts) { return to_string(amounts); }
};

struct Id {
  static constexpr Kind kind = Kind::text;
  static runtime::JobId read(Arguments& in, What /*what*/) { return in.job_id(); }
  static std::string spell(const runtime::JobId& id) { return to_string(id); }
};

/// An id, which may also be given as a token.
struct IdOfToken : Id {
  static runtime::JobId read(Arguments& in, What /*what*/) { return in.job_ref().id; }
};

/// A lease's token, or a bare id.
struct LeaseToken {
  static constexpr Kind kind = Kind::text;
  static runtime::JobRef read(Arguments& in, What /*what*/) { return in.job_ref(); }
  static std::string spell(const runtime::JobRef& job) { return to_string(job); }
};

/// The shortest and the longest pause, for any member that has the two.
struct Backoff {
  static constexpr Kind kind = Kind::two_durations;
  static void read(Arguments& in, auto& member, What /*what*/) {
    member.backoff_min = in.duration("the shortest BACKOFF");
    member.backoff_max = in.duration("the longest BACKOFF");
  }
  static void spell(const auto& member, Spelling& out) {
    if (!member.backoff_min || !member.backoff_max) return;
    out.add({Duration::spell(*member.backoff_min), Duration::spell(*member.backoff_max)});
  }
};

/// One of some words, in any case. `choices` is an array of pairs of a word and its value.
template <const auto& choices>
struct Choice {
  using Value = decltype(choices.front().second);
  static constexpr Kind kind = Kind::text;

  static Value read(Arguments& in, What what) {
    const std::string_view given = in.text(what);
    std::string expected;
    for (const auto& [word, value] : choices) {
      if (runtime::equal_ignoring_case(given, word)) return value;
      expected.append(expected.empty() ? "" : word == choices.back().first ? " or " : ", ");
      expected.append(word);
    }
    in.refuse_value(what, expected);
    return {};
  }
  static std::string_view spell(Value wanted) {
    return std::ranges::find(choices, wanted, [](const auto& each) { return each.second; })->first;
  }
};

/// The value of a member that may be a box.
template <class Member>
auto& contents(Member& member) {
  if constexpr (!requires { *member; }) {
    return member;
  } else if constexpr (std::is_const_v<Member>) {
    return *member;
  } else {
    return member.edit();
  }
}

/// A `Type` in a field of a member. If that is a box, it stays empty unless the parameter is given.
template <class Type, auto field>
struct Boxed {
  static constexpr Kind kind = Type::kind;
  static void read(Arguments& in, auto& box, What what) {
    read_into<Type>(in, contents(box).*field, what);
  }
  static void spell(const auto& box, Spelling& out) { spell_from<Type>(contents(box).*field, out); }
};

/// Changes to a queue's or a topic's settings.
template <class Settings>
struct SettingChanges {
  std::vector<std::pair<std::string, std::string>> given;  ///< A client fills in only these.
  Settings parsed;

  static constexpr Kind kind = Kind::settings;
  static void read(Arguments& in, SettingChanges& changes, What what) {
    const std::string_view name = in.text(what);
    const std::string_view value = in.text(runtime::clip(name, 80));
    if (auto error = parse_setting(changes.parsed, name, value)) in.refuse(std::move(*error));
    changes.given.emplace_back(name, value);
  }
  static void spell(const SettingChanges& changes, Spelling& out) {
    for (const auto& [name, value] : changes.given) out.add({name, value});
  }
};

inline std::string lower_case(std::string_view word) {
  std::string lower{word};
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? char(letter + 32) : letter;
  return lower;
}

}  // namespace muster::protocol
