#pragma once

// An operation declares its reply by showing each part of it to a visitor:
//
//   out.tuple();
//   out.field("partition", added.partition);
//   out.field("offset", added.offset);
//
// One visitor writes RESP, one JSON and one a schema, and one reads RESP back into the reply. That
// one fills in each part that is a member, and passes over those that are worked out.
//
// The reply, and each item of a list, is one of these:
//
//   declared as            in RESP                         in JSON
//   nothing                OK                              {}
//   one part               its value                       an object; without a name, the value
//   tuple(), then parts    an array of values              an object
//   record(), then parts   an array of names and values    an object
//
// A tuple may go on as a record.

#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "protocol/parameters.hpp"
#include "runtime/model/cron/cron_rules.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/tasks/journal.hpp"

namespace muster::protocol {

inline constexpr auto all_statuses = [] {
  std::array<runtime::Status, runtime::status_count> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<runtime::Status>(i);
  return all;
}();

enum class Rounding : std::uint8_t { down, up };

/// One value of a reply, as it goes on the wire.
struct Leaf {
  enum class Type : std::uint8_t {
    text,
    word,  ///< Muster's own text, which RESP has as a simple string.
    payload,
    number,
    decimal,  ///< A number with a fraction, as text.
    boolean,
  };

  Type type = Type::text;
  bool nullable = false;
  bool null = false;
  bool sometimes = false;  ///< A reply need not have it.
  std::int64_t number = 0;
  std::string_view text;
  std::string_view encoding = "encoding";  ///< The JSON field that goes with a payload.
};

/// A reply does not have the shape that its operation declares, as when the port is not Muster's.
struct MalformedReply : std::runtime_error {
  MalformedReply() : std::runtime_error{"the server's reply makes no sense; is it Muster?"} {}
};

// How the values that are not plain text or numbers go on the wire, and come back.
inline std::string_view to_wire(std::string_view text) { return text; }
std::int64_t to_wire(std::integral auto number) { return static_cast<std::int64_t>(number); }
template <class Period>
std::int64_t to_wire(std::chrono::duration<std::int64_t, Period> duration) {
  return duration.count();
}
std::string to_wire(const runtime::JobId& id);
std::string to_wire(const runtime::JobRef& token);
std::string to_wire(const runtime::Resources& amounts);
std::string to_wire(runtime::WallTime time);
std::string_view to_wire(runtime::Pause pause);
template <class Enum>
requires std::is_enum_v<Enum> std::string_view to_wire(Enum value) { return name(value); }

inline void from_wire(const Leaf& leaf, std::string& text) { text = leaf.text; }
inline void from_wire(const Leaf& leaf, std::string_view& text) { text = leaf.text; }
template <std::integral Number>
void from_wire(const Leaf& leaf, Number& number) {
  number = static_cast<Number>(leaf.number);
}
template <class Period>
void from_wire(const Leaf& leaf, std::chrono::duration<std::int64_t, Period>& duration) {
  duration = std::chrono::duration<std::int64_t, Period>{leaf.number};
}
void from_wire(const Leaf& leaf, runtime::JobId& id);
void from_wire(const Leaf& leaf, runtime::JobRef& token);
void from_wire(const Leaf& leaf, runtime::Resources& amounts);
void from_wire(const Leaf& leaf, runtime::WallTime& time);
void from_wire(const Leaf& leaf, runtime::Status& status);
void from_wire(const Leaf& leaf, runtime::Pause& pause);
void from_wire(const Leaf& leaf, runtime::Event::Kind& kind);
void from_wire(const Leaf& leaf, runtime::StepEntry::Kind& kind);
void from_wire(const Leaf& leaf, runtime::StepEntry::State& state);
void from_wire(const Leaf& leaf, runtime::Overlap& overlap);
void from_wire(const Leaf& leaf, runtime::CatchUp& catch_up);

class ReplyVisitor {
 public:
  enum class Purpose : std::uint8_t { writes, reads, describes };

  ReplyVisitor(Purpose purpose, Dialect dialect) : purpose_(purpose), dialect_(dialect) {}
  virtual ~ReplyVisitor() = default;

  [[nodiscard]] bool reads() const { return purpose_ == Purpose::reads; }
  [[nodiscard]] bool describes() const { return purpose_ == Purpose::describes; }
  [[nodiscard]] bool is_json() const { return dialect_ == Dialect::json; }

  /// Whether to declare a part of a record that a reply has only if `is_set`.
  [[nodiscard]] bool has(bool is_set) const { return is_set || purpose_ != Purpose::writes; }

  void tuple() { lay_out(Layout::tuple); }
  void record() { lay_out(Layout::record); }

  /// An optional value may be null.
  template <class Value>
  void field(std::string_view name, Value&& value, Leaf leaf = {}) {
    if constexpr (requires { value.has_value(); }) {
      auto inner = value.value_or(typename std::remove_cvref_t<Value>::value_type{});
      leaf.nullable = true;
      leaf.null = !value;
      if (plain_field(name, inner, leaf)) value = leaf.null ? std::nullopt : std::optional{inner};
    } else {
      plain_field(name, std::forward<Value>(value), leaf);
    }
  }

  void word(std::string_view name, auto&& value) {
    field(name, std::forward<decltype(value)>(value), {.type = Leaf::Type::word});
  }
  void payload(std::string_view name, auto& bytes) {
    field(name, bytes, {.type = Leaf::Type::payload});
  }
  /// As `payload`, which would copy it.
  void optional_payload(std::string_view name, std::optional<std::string>& bytes, Leaf leaf = {});
  /// Text that is null when it is empty.
  void text_or_null(std::string_view name, auto& text) {
    field(name, text, {.nullable = true, .null = text.empty()});
  }
  /// A value that the wire has in another form. `back` makes it of that form again.
  void converted(std::string_view name, auto& value, auto wire, auto back) {
    field(name, wire);
    if (reads()) value = back(wire);
  }
  /// As a count of `Unit` since 1970.
  template <class Unit>
  void time(std::string_view name, runtime::WallTime& time) {
    converted(name, time, std::chrono::floor<Unit>(time.time_since_epoch()), [](Unit since) {
      return runtime::WallTime{std::chrono::floor<runtime::Micros>(since)};
    });
  }
  /// In milliseconds since 1970.
  void time_or_null(std::string_view name, std::optional<runtime::WallTime>& time);
  /// In whole seconds.
  void seconds(std::string_view name, runtime::Millis& duration, Rounding rounding = Rounding::up);
  /// A flag that is a number in JSON too.
  void zero_or_one(std::string_view name, bool& flag) {
    converted(name, flag, flag ? 1 : 0, [](int number) { return number != 0; });
  }
  /// A field for each status.
  void counts(runtime::StatusCounts& counts) {
    for (const runtime::Status status : all_statuses) field(name(status), counts[status]);
  }
  /// One of `settings`, as its text or its number.
  template <class Value>
  void setting(std::string_view name, Value value, auto& settings) {
    field(name, value);
    if (!reads()) return;
    if constexpr (std::is_integral_v<Value>) {
      if (parse_setting(settings, name, std::to_string(value))) throw MalformedReply{};
    } else if (parse_setting(settings, name, value)) {
      throw MalformedReply{};
    }
  }
  /// Where a scan goes on. At its end that is "0" in RESP, and null in JSON.
  void cursor(std::uint64_t& cursor);
  /// A job's result if it has succeeded, and otherwise its error.
  void outcome(runtime::Status status, std::string& result, std::string& error);
  /// An item that may be an error in place of its value. Returns whether it is.
  virtual bool refusal(std::optional<runtime::Error>& error) { return error.has_value(); }
  /// Starts a section of INFO.
  virtual void heading(std::string_view /*title*/) {}

  /// `declare(out, item)` declares each item.
  template <class Item>
  void list(std::string_view name, std::vector<Item>& items, auto declare) {
    items.resize(open_list(name, items.size()));
    for (Item& each : items) item([&] { declare(*this, each); });
    close_list();
  }
  void list(std::string_view name, auto& values) {
    list(name, values, [](ReplyVisitor& out, auto& value) { out.field("", value); });
  }
  /// One that a reply need not have.
  void sometimes_list(std::string_view name, auto& items, auto declare) {
    list_is_optional_ = describes();
    list(name, items, declare);
  }
  /// One that never has an item.
  virtual void empty_list(std::string_view name) {
    open_list(name, 0);
    close_list();
  }

  /// In place of a list without items, where RESP has a null.
  virtual void null_list() {}

  // The steps of `list`, for items that are in no vector.
  /// Returns how many items to declare. A schema asks for one.
  virtual std::size_t open_list(std::string_view name, std::size_t size) = 0;
  void item(auto declare) {
    const Node outer = std::exchange(node_, {});
    open_item();
    declare();
    close_item();
    node_ = outer;
  }
  virtual void close_list() {}

  /// The value of a box, which only a reader changes.
  template <class T>
  T& open(runtime::Box<T>& box) {
    return reads() ? box.edit() : const_cast<T&>(*box);  // NOLINT(*-const-cast)
  }

 protected:
  enum class Layout : std::uint8_t { bare, tuple, record };

  /// The reply, or the item, whose parts are being declared.
  struct Node {
    Layout layout = Layout::bare;
    bool is_value = false;  ///< It has one part, without a name.
    std::size_t parts = 0;
    std::size_t start = 0;  ///< In the visitor's output.
  };

  /// Returns true if it has read a value into `leaf`.
  virtual bool visit(std::string_view name, Leaf& leaf) = 0;
  virtual void lay_out(Layout layout) { node_.layout = layout; }
  virtual void open_item() {}
  virtual void close_item() {}

  Node node_;
  bool list_is_optional_ = false;  ///< For the `open_list` of a schema to take.

 private:
  template <class Value>
  bool plain_field(std::string_view name, Value&& value, Leaf& leaf) {
    const auto wire = to_wire(value);
    if constexpr (std::is_integral_v<decltype(wire)>) {
      const bool is_flag = std::is_same_v<std::remove_cvref_t<Value>, bool>;
      leaf.type = is_flag ? Leaf::Type::boolean : Leaf::Type::number;
      leaf.number = wire;
    } else {
      leaf.text = wire;
    }
    if (!visit(name, leaf)) return false;
    if constexpr (std::is_lvalue_reference_v<Value> && requires { from_wire(leaf, value); }) {
      if (!leaf.null) from_wire(leaf, value);
    }
    return true;
  }

  Purpose purpose_;
  Dialect dialect_;
};

}  // namespace muster::protocol
