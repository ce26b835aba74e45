#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace exastep {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string lower_case(std::string_view text);

/// "did you mean 'points'?" for a near miss, otherwise the list of choices.
std::string suggestion(std::string_view given, const std::vector<std::string>& choices);

/// "1 pair", "2 pairs"
std::string counted(std::size_t count, std::string_view noun);

/// Quoted if need be, and marked as text if a spreadsheet would run it as a formula.
std::string csv_field(std::string text);

/// As it would be typed in a POSIX shell.
std::string command_text(const std::vector<std::string>& words);

/// "17.2 GB"
std::string bytes_text(double bytes);

/// "42 s", "3 min 20 s", "5 h 2 min" or "12 days"
std::string duration_text(double seconds);

/// "2026-01-31T08:15:00Z"
std::string utc_now();

/// The system's description of an `errno` value.
std::string errno_text(int number);

std::string host_name();

/// An environment variable that is set and not empty.
std::optional<std::string> environment(const char* name);

}  // namespace exastep
