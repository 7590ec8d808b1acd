#pragma once

// How a typed function becomes a handler of bytes. Nothing here is for users.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "muster/context.hpp"
#include "muster/error.hpp"

namespace muster::detail {

/// Takes a body and returns a result.
using Handler = std::function<std::string(Context&, std::string_view)>;

/// A body that does not decode now never will, so it is not retried.
template <class T>
T decode_body(std::string_view body) {
  try {
    return decode<T>(body);
  } catch (const Error& error) {
    throw Fatal{std::string{"the body does not decode: "} + error.what()};
  }
}

/// The same for a job, which may be a task.
template <class T>
T decode_body(const Context& context, std::string_view body) {
  try {
    return decode_body<T>(body);
  } catch (const Fatal& error) {
    refuse_body(context, error);
  }
}

template <class T, class Function>
decltype(auto) call_handler(const Function& function, Context& context, T&& body) {
  if constexpr (std::is_invocable_v<const Function&, Context&, T>) {
    return std::invoke(function, context, std::forward<T>(body));
  } else {
    static_assert(std::is_invocable_v<const Function&, T>,
                  "a handler takes (muster::Context&, T) or (T), and is not mutable");
    return std::invoke(function, std::forward<T>(body));
  }
}

template <class T, class Function>
Handler make_handler(Function function) {
  return [shared = std::make_shared<Function>(std::move(function))](Context& context,
                                                                    std::string_view body) {
    const auto call = [&] {
      return call_handler<T>(*shared, context, decode_body<T>(context, body));
    };
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      return std::string{};
    } else {
      return encode(call());
    }
  };
}

}  // namespace muster::detail
