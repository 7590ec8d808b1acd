#pragma once

#include <array>
#include <boost/pfr/core.hpp>
#include <memory>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "runtime/model/box.hpp"
#include "runtime/model/cluster/level.hpp"

namespace muster::fuzz {

// `visit_parts(value, visit)` calls `visit` with each direct part of a value that encoding.hpp can
// encode. So a new command or field is fuzzed with no change here.

template <class T>
void visit_parts(T& value, auto& visit) {
  if constexpr (std::is_aggregate_v<T>)
    boost::pfr::for_each_field(value, [&](auto& field) { visit(field); });
}

template <class T>
void visit_parts(std::optional<T>& value, auto& visit) {
  if (value) visit(*value);
}

template <class T>
void visit_parts(runtime::Box<T>& value, auto& visit) {
  if (value) visit(value.edit());
}

template <runtime::FeatureLevel level, class T>
void visit_parts(runtime::Since<level, T>& value, auto& visit) {
  visit(static_cast<runtime::Box<T>&>(value));
}

template <class T>
void visit_parts(std::shared_ptr<const T>& value, auto& visit) {
  T copy = value ? *value : T{};
  visit(copy);
  value = std::make_shared<const T>(std::move(copy));
}

template <class T>
void visit_parts(std::vector<T>& items, auto& visit) {
  for (T& item : items) visit(item);
}

template <class T, std::size_t Size>
void visit_parts(std::array<T, Size>& items, auto& visit) {
  for (T& item : items) visit(item);
}

template <class... Ts>
void visit_parts(std::variant<Ts...>& value, auto& visit) {
  ((std::holds_alternative<Ts>(value) ? visit(*std::get_if<Ts>(&value)) : void()), ...);
}

}  // namespace muster::fuzz
