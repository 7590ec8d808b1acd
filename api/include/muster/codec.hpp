#pragma once

#include <string>
#include <string_view>

namespace muster {

/// How values of a type become bodies and results. By default they are JSON, as <muster/json.hpp>
/// defines. For another format, specialise it as `Codec<Bytes>` does; either function may throw.
template <class T>
struct Codec;

/// A body or a result that is taken byte for byte.
struct Bytes {
  std::string data;

  bool operator==(const Bytes&) const = default;
};

template <>
struct Codec<Bytes> {
  static std::string encode(const Bytes& bytes) { return bytes.data; }
  static Bytes decode(std::string_view data) { return {std::string{data}}; }
};

namespace detail {
/// Throws the exception that is being handled again, as an `Error`.
[[noreturn]] void rethrow_as_invalid();
}  // namespace detail

/// Throws `Error` if the value has no encoding, as a string that is not UTF-8 has none in JSON.
template <class T>
[[nodiscard]] std::string encode(const T& value) {
  try {
    return Codec<T>::encode(value);
  } catch (...) {
    detail::rethrow_as_invalid();
  }
}

/// Reads a body or a result, such as one of a `JobInfo`. Throws `Error` if it is not a `T`.
template <class T>
[[nodiscard]] T decode(std::string_view data) {
  try {
    return Codec<T>::decode(data);
  } catch (...) {
    detail::rethrow_as_invalid();
  }
}

}  // namespace muster
