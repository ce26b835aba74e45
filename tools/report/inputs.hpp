#pragma once

#include <ranges>
#include <set>

#include "tools/import/source.hpp"
#include "tools/report/request.hpp"

namespace exastep::report {

/// A file of the report. Its `source.text` is emptied on reading, so that no output can hold it.
struct Input {
  std::size_t index = 0;  ///< Among all inputs.
  std::string label;      ///< No other input has it.
  std::string kind;       ///< A record's, or "log".
  Source source;
  std::string sha256;  ///< Of the file as given. Only if a crate is asked for.
  std::optional<std::string> container_digest;
  std::set<std::string> withheld;  ///< Keys of its runs that may hold the environment.

  [[nodiscard]] JsonView record() const { return source.record(); }
  [[nodiscard]] bool is_record() const { return source.format == Source::Format::record; }
  /// Whether the record's machine, command and times are those of the measurement.
  [[nodiscard]] bool is_first_hand() const { return is_record() && kind != "import"; }
  /// "solve, LABEL"
  [[nodiscard]] std::string subject() const { return kind + ", " + label; }
  [[nodiscard]] std::string file_name() const { return source.path.filename().string(); }
};

using Inputs = std::vector<Input>;

inline auto of_kind(const Inputs& inputs, std::string_view kind) {
  return inputs | std::views::filter([kind](const Input& input) { return input.kind == kind; });
}

/// Throws InputError.
Inputs read_inputs(const Request& request);

/// Gives each --container-digest to its inputs. Returns those that no input can be told to have run in.
std::vector<std::string> assign_digests(const std::vector<std::string>& arguments, Inputs& inputs);

/// The 64 digits of "sha256:DIGITS" or "IMAGE@sha256:DIGITS".
std::optional<std::string> digest_digits(std::string_view digest);

}  // namespace exastep::report
