#pragma once

#include <memory>

namespace muster::runtime {

/// A value on the heap that reads as its default until it is edited. It suits a large field that is
/// rarely set: unset, it costs one pointer in memory and one byte on disk.
template <class T>
class Box {
 public:
  Box() = default;
  Box(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Box(const Box& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Box(Box&&) noexcept = default;
  Box& operator=(Box other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }

  /// False until it has been edited.
  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return value_ ? *value_ : blank(); }
  const T* operator->() const { return &**this; }

  bool operator==(const Box& other) const { return **this == *other; }

  T& edit() {
    if (!value_) value_ = std::make_unique<T>();
    return *value_;
  }

 private:
  static const T& blank() {
    static const T value{};
    return value;
  }

  std::unique_ptr<T> value_;
};

}  // namespace muster::runtime
