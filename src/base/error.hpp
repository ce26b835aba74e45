#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace exastep {

/// The program's exit statuses.
enum class Status : int { done = 0, failure = 1, bad_input = 2, not_achieved = 3 };

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

/// Something the user can mend. The message names the place, the cause and the remedy.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(Status::bad_input, message) {}
};

/// The machine or a library failed.
class RunError : public Error {
 public:
  explicit RunError(const std::string& message) : Error(Status::failure, message) {}
};

/// A library turns out not to work here. It is thrown on every rank alike, so they can go on together with another.
class Unusable : public RunError {
 public:
  using RunError::RunError;
};

/// Whether an exception is passing. A destructor must then make no collective call: other ranks may never join it.
inline bool failing() { return std::uncaught_exceptions() > 0; }

/// Any other exception counts as a failure at run time.
inline Error as_error(const std::exception& thrown) {
  if (const auto* error = dynamic_cast<const Error*>(&thrown)) return *error;
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr;
  return {Status::failure, out_of_memory ? "memory ran out; use a smaller grid or more ranks" : thrown.what()};
}

}  // namespace exastep
