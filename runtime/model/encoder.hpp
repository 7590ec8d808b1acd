#pragma once

// Implements encoding.hpp. Include it only to say MUSTER_ENCODE(Type), in namespace
// muster::runtime.

#include <algorithm>
#include <array>
#include <boost/pfr/core.hpp>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/model/box.hpp"
#include "runtime/model/cluster/level.hpp"
#include "runtime/model/encoding.hpp"

#define MUSTER_ENCODE(...)                                   \
  template void encode_to(std::string&, const __VA_ARGS__&); \
  template std::optional<__VA_ARGS__> decode(std::string_view)

namespace muster::runtime {

template <class T>
inline constexpr bool is_since = false;
template <FeatureLevel level, class T>
inline constexpr bool is_since<Since<level, T>> = true;

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  /// Until this, `out` may lack the last of what has been put.
  void finish() { out_.append(buffer_.data(), std::exchange(pending_, 0)); }
  /// The lowest at which all that has been put can be read.
  [[nodiscard]] FeatureLevel level() const { return level_; }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
      number(static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_integral_v<T>) {
      const std::int64_t wide = value;
      number(static_cast<std::uint64_t>(wide) << 1 ^ static_cast<std::uint64_t>(wide >> 63));
    } else {
      if constexpr (requires { T::needs_level; }) level_ = std::max(level_, T::needs_level);
      const std::size_t fields = fields_to_put<boost::pfr::tuple_size_v<T>>(value);
      number(fields);
      boost::pfr::for_each_field(value, [this, fields](const auto& field, std::size_t position) {
        if (position < fields) this->put(field);
      });
    }
  }

  void put(const std::string& bytes) {
    number(bytes.size());
    if (!bytes.empty()) append(bytes);
  }

  template <class Rep, class Period>
  void put(const std::chrono::duration<Rep, Period>& duration) {
    put(duration.count());
  }

  template <class Clock, class Duration>
  void put(const std::chrono::time_point<Clock, Duration>& time) {
    put(time.time_since_epoch());
  }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class T>
  void put(const Box<T>& value) {
    put(static_cast<bool>(value));
    if (value) put(*value);
  }

  template <FeatureLevel needed, class T>
  void put(const Since<needed, T>& value) {
    if (value) level_ = std::max(level_, needed);
    put(static_cast<const Box<T>&>(value));
  }

  template <class T>
  void put(const std::shared_ptr<const T>& value) {
    put(*value);
  }

  template <class T>
  void put(const std::vector<T>& items) {
    number(items.size());
    for (const T& item : items) put(item);
  }

  template <class T, std::size_t Size>
  void put(const std::array<T, Size>& items) {
    for (const T& item : items) put(item);
  }

  template <class... Ts>
  void put(const std::variant<Ts...>& value) {
    number(value.index());
    std::visit([this](const auto& alternative) { this->put(alternative); }, value);
  }

 private:
  template <std::size_t count, class T>
  static std::size_t fields_to_put([[maybe_unused]] const T& value) {
    if constexpr (count > 0) {
      if constexpr (is_since<boost::pfr::tuple_element_t<count - 1, T>>) {
        if (!boost::pfr::get<count - 1>(value)) return fields_to_put<count - 1>(value);
      }
    }
    return count;
  }

  void number(std::uint64_t value) {
    if (value >= 0x80 || pending_ == buffer_.size()) return long_number(value);
    buffer_[pending_++] = static_cast<char>(value);
  }

  // Apart, so that the common case above is small enough to be inlined.
  [[gnu::noinline]] void long_number(std::uint64_t value) {
    if (pending_ > buffer_.size() - max_number_bytes) finish();
    char* next = buffer_.data() + pending_;
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
    *next++ = static_cast<char>(value);
    pending_ = next - buffer_.data();
  }

  [[gnu::noinline]] void append(std::string_view bytes) {
    if (bytes.size() <= buffer_.size() - pending_) {
      pending_ += bytes.copy(buffer_.data() + pending_, bytes.size());
    } else {
      finish();
      out_ += bytes;
    }
  }

  static constexpr std::size_t max_number_bytes = 10;

  std::string& out_;
  std::array<char, 512> buffer_;  // Appending to a string byte by byte is slow.
  std::size_t pending_ = 0;
  FeatureLevel level_ = first_level;
};

/// After a fault it reads zeros, so that its caller need check only once, at the end.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool complete() const { return ok_ && rest_.empty(); }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(number(std::numeric_limits<std::underlying_type_t<T>>::max()));
    } else if constexpr (std::is_unsigned_v<T>) {
      value = static_cast<T>(number(std::numeric_limits<T>::max()));
    } else if constexpr (std::is_integral_v<T>) {
      const std::uint64_t zigzag = number(std::numeric_limits<std::make_unsigned_t<T>>::max());
      value = static_cast<T>(zigzag >> 1 ^ (0 - (zigzag & 1)));
    } else {
      const std::size_t fields = number(boost::pfr::tuple_size_v<T>);
      boost::pfr::for_each_field(value, [this, fields](auto& field, std::size_t position) {
        if (position < fields) this->get(field);
      });
    }
  }

  void get(std::string& bytes) {
    const std::size_t size = length();
    if (size > 0 || !bytes.empty()) bytes = std::string{rest_.substr(0, size)};
    rest_.remove_prefix(size);
  }

  template <class Rep, class Period>
  void get(std::chrono::duration<Rep, Period>& duration) {
    Rep count{};
    get(count);
    duration = std::chrono::duration<Rep, Period>{count};
  }

  template <class Clock, class Duration>
  void get(std::chrono::time_point<Clock, Duration>& time) {
    Duration since_epoch{};
    get(since_epoch);
    time = std::chrono::time_point<Clock, Duration>{since_epoch};
  }

  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (number(1) == 1) get(value.emplace());
  }

  template <class T>
  void get(Box<T>& value) {
    if (number(1) == 1) get(value.edit());
  }

  template <FeatureLevel needed, class T>
  void get(Since<needed, T>& value) {
    get(static_cast<Box<T>&>(value));
  }

  template <class T>
  void get(std::shared_ptr<const T>& value) {
    auto made = std::make_shared<T>();
    get(*made);
    value = std::move(made);
  }

  template <class T>
  void get(std::vector<T>& items) {
    const std::size_t size = ++depth_ <= max_depth ? length() : fault();
    items.reserve(std::min<std::size_t>(size, 1024));  // A wrong length must not allocate much.
    while (ok_ && items.size() < size) get(items.emplace_back());
    --depth_;
  }

  template <class T, std::size_t Size>
  void get(std::array<T, Size>& items) {
    for (T& item : items) get(item);
  }

  template <class... Ts>
  void get(std::variant<Ts...>& value) {
    const std::size_t wanted = number(sizeof...(Ts) - 1);
    std::size_t index = 0;
    ((index++ == wanted ? get(value.template emplace<Ts>()) : void()), ...);
  }

 private:
  std::uint64_t number(std::uint64_t most) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    for (std::string_view rest = rest_; shift < 64 && !rest.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest.front());
      rest.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      rest_ = rest;
      return value <= most && (shift < 63 || byte <= 1) ? value : fault();
    }
    return fault();
  }

  /// Of something whose items each take at least a byte.
  std::size_t length() {
    const std::uint64_t size = number(UINT64_MAX);
    return size <= rest_.size() ? size : fault();
  }

  std::uint64_t fault() {
    ok_ = false;
    rest_ = {};
    return 0;
  }

  /// Of vectors within vectors. A type that holds its own kind could otherwise use up the stack.
  static constexpr std::size_t max_depth = 64;

  std::string_view rest_;
  std::size_t depth_ = 0;
  bool ok_ = true;
};

template <class T>
void encode_to(std::string& out, const T& value) {
  Encoder encoder{out};
  encoder.put(value);
  encoder.finish();
}

template <class T>
FeatureLevel level_of(const T& value) {
  std::string unused;
  Encoder encoder{unused};
  encoder.put(value);
  return encoder.level();
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
  std::optional<T> value{std::in_place};
  Decoder decoder{bytes};
  decoder.get(*value);
  if (!decoder.complete()) value.reset();
  return value;
}

}  // namespace muster::runtime
