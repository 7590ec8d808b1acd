// Has libFuzzer change a script move by move and field by field, since changed bytes seldom decode.
// Values come from short lists, so that commands meet on the same names, ids and times.

#include <cstring>
#include <limits>

#include "runtime/model/command.hpp"
#include "runtime/model/encoding.hpp"
#include "runtime/model/random.hpp"
#include "runtime/replication/message.hpp"
#include "tests/fuzz/script.hpp"
#include "tests/fuzz/walk.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;
using namespace std::chrono_literals;

/// Draws a value anew, or else one of its parts.
class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_.below(bound); }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class T>
  T fresh() {
    T value{};
    const bool outer = std::exchange(drawing_, true);
    (*this)(value);
    drawing_ = outer;
    return value;
  }

  template <class T>
  void change(T& value) {
    countdown_ = SIZE_MAX;
    (*this)(value);
    countdown_ = below(SIZE_MAX - countdown_);
    (*this)(value);
  }

  template <class T>
  void operator()(T& value) {
    const bool outer = drawing_;
    if (!outer) drawing_ = countdown_-- == 0;
    if (drawing_) draw(value, !outer);
    if (!drawing_ || !is_drawn_whole<T>) visit_parts(value, *this);
    if (drawing_) shape(value);
    drawing_ = outer;
  }

 private:
  template <class T>
  static constexpr bool is_drawn_whole = std::is_same_v<T, JobId> || std::is_same_v<T, JobRef>;

  /// `chosen` says that this is the part to change, and not just within it.
  template <class T>
  void draw(T& value, bool chosen) {
    if constexpr (std::is_same_v<T, bool>) {
      value = chosen ? !value : one_in(3);
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(below(one_in(2) ? 3 : 9));
    } else if constexpr (std::is_integral_v<T>) {
      constexpr T most = std::numeric_limits<T>::max();
      const auto edge = one_of<T>({most, most - 1, most / 2, T(most / 2 + 1), 100, T(1001), T(-1)});
      value = one_in(chosen ? 4 : 40) ? edge : static_cast<T>(below(one_in(2) ? 2 : 6));
    }
  }

  void draw(std::string& text, bool chosen) {
    text = one_of({"a", "a", "b", "c"});
    if (!one_in(chosen ? 2 : 8)) return;
    text = one_of<std::string>({"",
                                "",
                                "*",
                                {"a\0", 2},
                                std::string(512, 'n'),
                                std::string(1100, 'b'),
                                "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"});
  }

  void draw(Millis& time, bool chosen) {
    time = one_in(chosen ? 3 : 30)
               ? one_of<Millis>({-1ms, 1h, max_duration, Millis::max(), Millis::min()})
               : one_of<Millis>({0ms, 0ms, 1ms, 1s, 2s, 5s});
  }

  void draw(WallTime& time, bool chosen) {
    time = one_in(chosen ? 2 : 10) ? one_of({{}, last_time, WallTime::max(), WallTime::min()})
                                   : first_day + std::chrono::seconds{below(6)};
  }

  void draw(JobId& id, bool /*chosen*/) { id = {.number = below(8)}; }
  void draw(JobRef& ref, bool /*chosen*/) {
    ref = {fresh<JobId>(), one_in(6) ? std::nullopt : std::optional{Fence{}}};
  }

  template <class T>
  void draw(std::optional<T>& value, bool chosen) {
    value = (chosen ? !value : one_in(5)) ? std::optional{T{}} : std::nullopt;
  }

  template <class T>
  void draw(Box<T>& value, bool chosen) {
    value = (chosen ? !value : one_in(3)) ? Box{T{}} : Box<T>{};
  }

  template <class T>
  void draw(std::vector<T>& items, bool chosen) {
    items.resize(chosen ? below(5) : one_of({0, 1, 1, 2}));
  }

  template <class... Ts>
  void draw(std::variant<Ts...>& value, bool /*chosen*/) {
    std::size_t wanted = below(sizeof...(Ts));
    ((wanted-- == 0 ? void(value.template emplace<Ts>()) : void()), ...);
  }

  // What chance alone would seldom make valid.

  void shape(auto& /*value*/) {}
  void shape(Batch& batch) {
    if (!one_in(4)) batch.commands = encode(fresh<std::vector<Command>>());
  }
  void shape(LogEntry& entry) {
    if (!one_in(4)) entry.data = encode(fresh<std::vector<Server>>());
  }
  void shape(Schedule& schedule) {
    if (one_in(8)) return;
    schedule.expression = one_of({"* * * * * *", "*/2 * * * * *", "@hourly", "0 0 29 2 *"});
    schedule.zone = one_of({"UTC", "Europe/Berlin"});
  }
  void shape(Scheduling& scheduling) {
    for (std::string* name : {&scheduling.key, &scheduling.tenant, &scheduling.unique,
                              &scheduling.dedup, &scheduling.debounce}) {
      if (!one_in(4)) name->clear();
    }
    if (!one_in(4)) scheduling.needs.clear();
    if (*scheduling.to_actor) scheduling.key = one_of({"a", "b", "c"});
  }

  Random random_;
  std::size_t countdown_ = 0;
  bool drawing_ = false;
};

/// Of a kind that is drawn first, since the simple ones would otherwise crowd out the others.
Command fresh_command(Mutator& mutator) {
  Command command = mutator.fresh<Command>();
  if (mutator.one_in(2)) {
    command = mutator.one_of<Command>({Add{}, Add{}, Lease{}, Lease{}, Step{}, Step{},
                                       Exchange{.number = 1}, TopicCommand{}, Finish{}});
  }
  for (int tries = 0; tries < 20; ++tries) {
    std::visit([&]<class T>(T& each) { each = mutator.fresh<T>(); }, command);
    if (!check(command)) break;
  }
  return command;
}

Move fresh_move(Mutator& mutator) {
  using Kind = Move::Kind;
  const auto kind = scripts_have_messages && mutator.one_in(2)
                        ? Kind::message
                        : mutator.one_of({Kind::command, Kind::command, Kind::command,
                                          Kind::command, Kind::wait, Kind::post, Kind::other});
  const auto small = static_cast<std::uint32_t>(mutator.below(16));
  switch (kind) {
    case Kind::command:
      return {kind, mutator.one_in(4) ? small : 0, encode(fresh_command(mutator))};
    case Kind::message: return {kind, small, encode(mutator.fresh<Envelope>())};
    case Kind::wait:
      return {kind, mutator.one_of({1U, 1000U, 2000U, 6000U, 400'000U, 90'000'000U})};
    default: return {kind, small};
  }
}

template <class T>
void change_encoded(Mutator& mutator, std::string& bytes) {
  T value = decode<T>(bytes).value_or(T{});
  mutator.change(value);
  bytes = encode(value);
}

void mutate(Mutator& mutator, Script& script) {
  if (script.empty() || (script.size() < max_moves && mutator.one_in(2))) {
    const std::size_t at = mutator.one_in(2) ? script.size() : mutator.below(script.size() + 1);
    const bool repeat = !script.empty() && mutator.one_in(4);
    Move move = repeat ? script[mutator.below(script.size())] : fresh_move(mutator);
    script.insert(script.begin() + at, std::move(move));
    return;
  }
  const auto move = script.begin() + mutator.below(script.size());
  if (mutator.one_in(4)) {
    script.erase(move);
  } else if (move->kind == Move::Kind::command) {
    change_encoded<Command>(mutator, move->bytes);
  } else if (move->kind == Move::Kind::message) {
    change_encoded<Envelope>(mutator, move->bytes);
  } else {
    *move = fresh_move(mutator);
  }
}

Script read_script(const std::uint8_t* data, std::size_t size) {
  return decode<Script>({reinterpret_cast<const char*>(data), size}).value_or(Script{});
}

std::size_t write_script(Script script, std::uint8_t* out, std::size_t room) {
  while (!script.empty() && (script.size() > max_moves || encode(script).size() > room))
    script.pop_back();
  const std::string bytes = encode(script);
  std::memcpy(out, bytes.data(), bytes.size());
  return bytes.size();
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  Mutator mutator{seed};
  Script script = read_script(data, size);
  for (std::size_t n = 1 + mutator.below(3); n > 0; --n) mutate(mutator, script);
  return write_script(std::move(script), data, room);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second,
                                                 std::size_t second_size, std::uint8_t* out,
                                                 std::size_t room, unsigned seed) {
  Script script = read_script(first, first_size);
  const Script other = read_script(second, second_size);
  script.insert(script.begin() + seed % (script.size() + 1), other.begin(), other.end());
  return write_script(std::move(script), out, room);
}

}  // namespace muster::fuzz
