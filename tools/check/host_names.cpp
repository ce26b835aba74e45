#include "tools/check/host_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "base/file_text.hpp"
#include "base/text.hpp"
#include "tools/import/logs/hosts.hpp"

namespace exastep::checking {
namespace {

constexpr std::size_t most_words_of_a_host = 6;

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

/// Runs of letters and digits.
std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_word_letter)) != text.end();) {
    const auto* end = std::find_if_not(at, text.end(), is_word_letter);
    words.emplace_back(at, end);
    at = end;
  }
  return words;
}

/// From the start of one word to the end of another.
std::string_view joined(std::string_view first, std::string_view last) { return {first.begin(), last.end()}; }

bool may_be_host(std::string_view shape) {
  if (shape == "#.#.#.#") return true;
  return !shape.starts_with('#') && shape.find('#') != std::string_view::npos &&
         shape.find_first_of("/_ ,") == std::string_view::npos;
}

Hosts named_alike(std::span<const std::string_view> words) {
  for (std::size_t length = std::min(most_words_of_a_host, words.size() / 2); length > 0; --length) {
    const auto name_at = [&](std::size_t first) { return joined(words[first], words[first + length - 1]); };
    // From the end, since the file's own name counts more than its folders'. A word such as "to" may stand between.
    for (std::size_t second = words.size() - length; second >= length; --second) {
      const std::string shape = shape_of(name_at(second));
      if (!may_be_host(shape)) continue;
      for (std::size_t gap = 0; gap <= 1 && length + gap <= second; ++gap) {
        Hosts hosts{std::string(name_at(second))};
        for (std::size_t at = second; at >= length + gap && shape_of(name_at(at -= length + gap)) == shape;)
          hosts.emplace_back(name_at(at));
        if (hosts.size() > 1) return in_order(std::move(hosts));
      }
    }
  }
  return {};
}

}  // namespace

std::string shape_of(std::string_view name) {
  std::string shape;
  for (const char letter : name) {
    if (!is_digit(letter) || !shape.ends_with('#')) shape += is_digit(letter) ? '#' : letter;
  }
  return shape;
}

Hosts in_order(Hosts hosts) {
  std::ranges::sort(hosts, naturally_before);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return hosts;
}

std::string short_name(std::string_view host) {
  return lower_case(host.empty() || is_digit(host.front()) ? host : host.substr(0, host.find('.')));
}

HostFinder::HostFinder(const std::set<std::string>& known) {
  std::set<std::string> ambiguous;
  for (const std::string& host : known) {
    const std::string name = short_name(host);
    std::string& usual = known_[name];
    if (usual.size() > name.size() && host.size() > name.size()) ambiguous.insert(name);
    if (host.size() > usual.size()) usual = host;
    longest_ = std::max(longest_, words_in(name).size());
  }
  for (const std::string& name : ambiguous) known_.erase(name);
}

std::string HostFinder::usual_name(const std::string& host) const {
  const auto found = known_.find(short_name(host));
  return found == known_.end() ? host : found->second;
}

Hosts HostFinder::hosts_in(std::string_view path) const {
  const std::vector<std::string_view> words = words_in(path);
  Hosts named;
  for (std::size_t first = 0; first < words.size(); ++first) {
    for (std::size_t length = std::min(longest_, words.size() - first); length > 0; --length) {
      const auto found = known_.find(lower_case(joined(words[first], words[first + length - 1])));
      if (found == known_.end()) continue;
      named.push_back(found->second);
      first += length - 1;
      break;
    }
  }
  named = in_order(std::move(named));
  if (named.size() >= 2) return named;
  Hosts alike = named_alike(words);
  for (std::string& host : alike) host = usual_name(host);
  return named.empty() || std::ranges::count(alike, named.front()) > 0 ? alike : named;
}

std::set<std::string> listed_hosts(const std::string& file_or_list) {
  std::error_code ignored;
  const bool is_file = std::filesystem::exists(file_or_list, ignored);
  if (!is_file && file_or_list.find_first_of(",[") == std::string::npos) {
    throw InputError(
        fmt::format("--hosts {}: there is no such file; give one with a host on each line, or a list "
                    "such as 'gpu[01-16]'",
                    file_or_list));
  }
  std::istringstream lines(is_file ? read_text(file_or_list, "list the hosts as ranges, such as gpu[01-16]")
                                   : file_or_list);
  std::set<std::string> hosts;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    // Open MPI writes "HOST slots=4", and MPICH "HOST:4".
    for (std::string word; words >> word && word.find('=') == std::string::npos;) {
      logs::HostList list;
      list.add_all(word);
      const Hosts named = list.names();
      if (named.empty())
        throw InputError(
            fmt::format("--hosts {}: '{}' is no host, and no list such as 'gpu[01-16]'", file_or_list, word));
      hosts.insert(named.begin(), named.end());
    }
  }
  if (hosts.empty()) throw InputError(fmt::format("--hosts {}: it names no host", file_or_list));
  return hosts;
}

}  // namespace exastep::checking
