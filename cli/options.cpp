// The one file that includes CLI11, which is slow to compile.
#include "cli/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep::cli {
namespace {

double seconds_in(const std::string& flag, const std::string& text, double least) {
  const auto given = number_in(text, least, static_cast<double>(largest_count));
  if (!given) throw InputError(fmt::format("{} {}: give a number of seconds, {} or more", flag, text, least));
  return *given;
}

double share_in(const std::string& flag, const std::string& text) {
  const bool is_percent = text.ends_with('%');
  const auto number = number_in(std::string_view(text).substr(0, text.size() - (is_percent ? 1 : 0)), 0.0, 1e6);
  if (!number || (!is_percent && *number >= 1)) {
    throw InputError(
        fmt::format("{} {}: give a percentage such as 5%, or a fraction below 1 such as 0.05", flag, text));
  }
  return is_percent ? *number / 100 : *number;
}

}  // namespace

std::int64_t count_in(const std::string& flag, const std::string& text, std::int64_t least, std::int64_t greatest) {
  // Not CLI11's conversion, which would read 010 as octal.
  const auto value = number_in(text, least, greatest);
  if (!value) throw InputError(fmt::format("{} {}: give a whole number from {} to {}", flag, text, least, greatest));
  return *value;
}

struct Options::Parser : CLI::App {
  using CLI::App::App;

  CLI::Option* add_reader(const std::string& names, const Reader& read, const std::string& help) {
    const auto take = [read](const CLI::results_t& texts) {
      std::for_each(texts.begin(), texts.end(), read);
      return true;
    };
    CLI::Option* option = add_option(names, take, help);
    return help.empty() ? option->group("") : option;
  }

  [[nodiscard]] std::map<std::string, Words> shown_flags() const {
    std::map<std::string, Words> flags;
    for (const CLI::Option* option : get_options()) {
      if (option->get_group().empty()) continue;
      const auto own = choices.find(option);
      const Words values = own == choices.end() ? Words() : own->second;
      for (const std::string& name : option->get_snames()) flags["-" + name] = values;
      for (const std::string& name : option->get_lnames()) flags["--" + name] = values;
    }
    return flags;
  }

  std::map<const CLI::Option*, Words> choices;
};

Options::Options(const std::string& name, const std::string& summary)
    : parser_(std::make_unique<Parser>(summary, name)) {
  parser_->option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  parser_->allow_extras();
}

Options::~Options() = default;

void Options::flag(const std::string& names, const std::function<void()>& take, const std::string& help) {
  CLI::Option* option = parser_->add_flag_callback(names, take, help);
  if (help.empty()) option->group("");
}

void Options::value(const std::string& names, const std::string& shown_as, const Reader& read,
                    const std::string& help) {
  parser_->add_reader(names, read, help)->type_name(shown_as);
}

void Options::repeated(const std::string& names, const std::string& shown_as, const Reader& read,
                       const std::string& help) {
  value(names, shown_as, read, help);
  repeats(first_of(names));
}

void Options::several(const std::string& flag, const Reader& read, const std::string& help) {
  parser_->add_reader(flag, read, help)->type_name("FILE")->expected(1, -1)->allow_extra_args();
  repeats(flag);
}

void Options::repeats(const std::string& flag) {
  parser_->get_option(flag)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void Options::operands(const std::string& name, int least, int most, const Reader& read, const std::string& help) {
  CLI::Option* option = parser_->add_reader(name, read, help)->required(least > 0);
  option->allow_extra_args(most != 1);
  option->expected(std::max(least, 1), most == 0 ? -1 : most)->multi_option_policy(CLI::MultiOptionPolicy::Throw);
}

void Options::choice(const std::string& names, const Words& choices, const Reader& take, const std::string& help) {
  const auto read = [=](const std::string& text) {
    for (const std::string& each : choices) {
      if (lower_case(each) != lower_case(text)) continue;
      take(each);
      return;
    }
    throw InputError(fmt::format("{} {}: unknown; {}", first_of(names), text, suggestion(text, choices)));
  };
  value(names, fmt::format("{}", fmt::join(choices, "|")), read, help);
  suggest(first_of(names), choices);
}

void Options::suggest(const std::string& flag, const Words& values) {
  parser_->choices[parser_->get_option(flag)] = values;
}

void Options::path(const std::string& names, std::optional<std::filesystem::path>& into, const std::string& help) {
  const auto read = [names, &into](const std::string& text) {
    if (text.empty()) throw InputError(fmt::format("{}: the path is empty; name a file", first_of(names)));
    into = text;
  };
  value(names, "PATH", read, help);
}

void Options::seconds(const std::string& names, double& into, double least, const std::string& help) {
  const auto read = [=, &into](const std::string& text) { into = seconds_in(first_of(names), text, least); };
  value(names, "SECONDS", read, fmt::format("{} ({})", help, into));
}

void Options::seconds(const std::string& names, std::optional<double>& into, double least, const std::string& help) {
  value(
      names, "SECONDS", [=, &into](const std::string& text) { into = seconds_in(first_of(names), text, least); }, help);
}

void Options::share(const std::string& flag, double& into, const std::string& help) {
  const auto read = [flag, &into](const std::string& text) { into = share_in(flag, text); };
  value(flag, "SHARE", read, fmt::format("{} ({:g}%)", help, 100 * into));
}

void Options::share(const std::string& flag, std::optional<double>& into, const std::string& help) {
  value(
      flag, "SHARE", [flag, &into](const std::string& text) { into = share_in(flag, text); }, help);
}

std::vector<std::int64_t> Options::list_in(const std::string& flag, const std::string& text, std::int64_t least,
                                           const std::string& example) {
  constexpr std::int64_t greatest = 1'000'000;
  constexpr std::size_t longest = 1024;
  std::vector<std::int64_t> numbers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(",xX", start), text.size());
    const auto number = number_in(CLI::detail::trim_copy(text.substr(start, end - start)), least, greatest);
    if (!number || numbers.size() == longest) {
      throw InputError(fmt::format("{} {}: give up to {} whole numbers from {} to {}, such as {}", flag, text, longest,
                                   least, greatest, example));
    }
    numbers.push_back(*number);
    start = end + 1;
  }
  return numbers;
}

bool Options::has(const std::string& flag) const { return parser_->count(flag) > 0; }

void Options::needs(const std::string& flag, const std::string& other) {
  parser_->get_option(flag)->needs(parser_->get_option(other));
}

void Options::footer(const std::string& text) { parser_->footer(text); }

std::optional<Help> Options::parse(const Words& words) {
  try {
    parser_->parse(Words(words.rbegin(), words.rend()));  // CLI11 takes them last first.
  } catch (const CLI::CallForHelp&) {
    return Help{parser_->help(), parser_->shown_flags()};
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  Words unknown = parser_->remaining();
  std::erase(unknown, "--");
  if (unknown.empty()) return std::nullopt;
  Words known;
  for (const CLI::Option* option : parser_->get_options()) {
    if (option->nonpositional() && !option->get_name().empty()) known.push_back(option->get_name());
  }
  throw InputError(fmt::format("unknown argument '{}'; {}", unknown.front(), suggestion(unknown.front(), known)));
}

}  // namespace exastep::cli
