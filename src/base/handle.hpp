#pragma once

#include <optional>
#include <utility>

namespace exastep {

/// Owns one handle of a C library. Emptiness is tracked apart from the value, because null handles are not always 0.
template <class Value, auto Release>
class Handle {
 public:
  Handle() = default;
  explicit Handle(Value value) : value_(value) {}
  Handle(const Handle&) = delete;
  Handle(Handle&& other) noexcept : value_(std::exchange(other.value_, std::nullopt)) {}
  Handle& operator=(const Handle&) = delete;
  Handle& operator=(Handle&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Handle() {
    if (value_) static_cast<void>(Release(*value_));
  }

  [[nodiscard]] Value get() const { return value_.value(); }
  explicit operator bool() const { return value_.has_value(); }

 private:
  std::optional<Value> value_;
};

}  // namespace exastep
