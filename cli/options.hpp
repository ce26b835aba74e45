#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace exastep::cli {

using Words = std::vector<std::string>;

constexpr std::int64_t largest_count = 1'000'000'000'000'000;

/// The whole text as a decimal number within the bounds.
template <class Number>
std::optional<Number> number_in(std::string_view text, Number least, Number greatest) {
  Number value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool good = failure == std::errc() && end == text.data() + text.size() && value >= least && value <= greatest;
  return good ? std::optional(value) : std::nullopt;
}

/// Throws InputError, which names `flag`.
std::int64_t count_in(const std::string& flag, const std::string& text, std::int64_t least, std::int64_t greatest);

struct Help {
  std::string text;
  std::map<std::string, Words> flags;  ///< Those that it shows, each with its choices if it has any.
};

/// The flags of one command. `names` is "--flag" or "-f,--flag". Readers get the text as typed, and throw InputError.
/// An empty `help` hides a flag. Of a flag given twice the last counts, unless it is `repeated`.
class Options {
 public:
  using Reader = std::function<void(const std::string&)>;

  Options(const std::string& name, const std::string& summary);
  ~Options();

  void flag(const std::string& names, const std::function<void()>& take, const std::string& help);
  void value(const std::string& names, const std::string& shown_as, const Reader& read, const std::string& help);
  void repeated(const std::string& names, const std::string& shown_as, const Reader& read, const std::string& help);
  /// Takes all the files that follow it, and may repeat.
  void several(const std::string& flag, const Reader& read, const std::string& help);

  /// Makes a flag that was declared `repeated`.
  void repeats(const std::string& flag);

  /// What the shell offers for a flag's value, which may be others too.
  void suggest(const std::string& flag, const Words& values);

  /// Words that belong to no flag: from `least` to `most` of them, and any number if `most` is 0.
  void operands(const std::string& name, int least, int most, const Reader& read, const std::string& help);

  /// Letter case does not count, and `take` gets the choice as it is listed.
  void choice(const std::string& names, const Words& choices, const Reader& take, const std::string& help);
  void path(const std::string& names, std::optional<std::filesystem::path>& into, const std::string& help);
  void seconds(const std::string& names, double& into, double least, const std::string& help);
  /// "5%" or "0.05". A bare 5 is refused, since it could mean either 5% or five times.
  void share(const std::string& flag, double& into, const std::string& help);
  /// An optional number has no default.
  void seconds(const std::string& names, std::optional<double>& into, double least, const std::string& help);
  void share(const std::string& flag, std::optional<double>& into, const std::string& help);

  template <class Number>
  void count(const std::string& names, Number& into, std::int64_t least, std::int64_t greatest,
             const std::string& help) {
    const auto read = [=, flag = first_of(names), &into](const std::string& text) {
      into = count_in(flag, text, least, greatest);
    };
    value(names, "N", read, help);
  }

  /// Whole numbers with commas or x between them.
  template <class Number>
  void list(const std::string& flag, std::vector<Number>& into, Number least, const std::string& example,
            const std::string& help) {
    const auto read = [=, &into](const std::string& text) {
      const std::vector<std::int64_t> numbers = list_in(flag, text, least, example);
      into.assign(numbers.begin(), numbers.end());
    };
    value(flag, example, read, help);
  }

  /// After parsing.
  [[nodiscard]] bool has(const std::string& flag) const;

  void needs(const std::string& flag, const std::string& other);
  void footer(const std::string& text);

  /// Calls the readers. Returns the help if that was asked for. Throws InputError.
  std::optional<Help> parse(const Words& words);

 private:
  static std::string first_of(const std::string& names) { return names.substr(0, names.find(',')); }
  static std::vector<std::int64_t> list_in(const std::string& flag, const std::string& text, std::int64_t least,
                                           const std::string& example);

  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace exastep::cli
