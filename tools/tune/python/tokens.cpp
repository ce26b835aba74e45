#include "tools/tune/python/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace exastep::tune {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_name(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

std::size_t length_of_number(std::string_view text) {
  const bool is_decimal = !text.starts_with("0x") && !text.starts_with("0X");
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char letter = text[length];
    const bool is_sign = is_decimal && (letter == '+' || letter == '-') && std::tolower(text[length - 1]) == 'e';
    if (!is_in_name(letter) && letter != '.' && !is_sign) break;
  }
  return length;
}

Object number_in(std::string digits) {
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  const char mark = digits.size() > 2 && digits[0] == '0' ? static_cast<char>(std::tolower(digits[1])) : ' ';
  const std::size_t kind = std::string_view("xob").find(mark);
  const bool is_decimal = kind == std::string_view::npos;
  std::int64_t whole = 0;
  const auto as_whole = std::from_chars(digits.data() + (is_decimal ? 0 : 2), end, whole,
                                        is_decimal ? 10 : std::array{16, 8, 2}.at(kind));
  if (as_whole.ptr == end && as_whole.ec == std::errc()) return whole;
  double real = 0;
  const auto as_real = std::from_chars(digits.data(), end, real);
  if (as_whole.ptr != end && as_real.ptr == end && as_real.ec == std::errc()) return real;
  throw PythonError(fmt::format("'{}' is not a number of 64 bits", digits));
}

Token word_token(const std::string& word) {
  if (word == "True" || word == "False") return {Token::Kind::literal, word, word == "True"};
  if (word == "None") return {Token::Kind::literal, word};
  constexpr std::array keywords{"and", "or", "not", "in", "if", "else", "for"};
  const bool is_keyword = std::find(keywords.begin(), keywords.end(), word) != keywords.end();
  return {is_keyword ? Token::Kind::sign : Token::Kind::name, word};
}

Token first_token(std::string_view text) {
  const char first = text[0];
  if (is_digit(first) || (first == '.' && text.size() > 1 && is_digit(text[1]))) {
    const std::string digits(text.substr(0, length_of_number(text)));
    return {Token::Kind::literal, digits, number_in(digits)};
  }
  if (is_in_name(first)) return word_token({text.begin(), std::find_if_not(text.begin(), text.end(), is_in_name)});
  if (first == '"' || first == '\'') {
    const std::size_t end = text.find_first_of(std::string{first, '\\'}, 1);
    if (end == std::string_view::npos || text[end] != first) throw PythonError("a text has a backslash, or no end");
    return {Token::Kind::literal, std::string(text.substr(0, end + 1)), std::string(text.substr(1, end - 1))};
  }
  if (text.starts_with("&&") || text.starts_with("||")) throw PythonError("write 'and' and 'or', not && and ||");
  for (const std::string_view sign : {"**", "//", "<<", ">>", "<=", ">=", "==", "!="}) {
    if (text.starts_with(sign)) return {Token::Kind::sign, std::string(sign)};
  }
  if (first == '=') throw PythonError("write == to compare");
  if (first == '!') throw PythonError("write 'not', not !");
  if (std::string_view("+-*/%&|^~<>()[],.").find(first) == std::string_view::npos) {
    throw PythonError(fmt::format("it cannot be read from \"{}\" on", text.substr(0, 20)));
  }
  return {Token::Kind::sign, {first}};
}

}  // namespace

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (text.empty()) break;
    text.remove_prefix(tokens.emplace_back(first_token(text)).text.size());
  }
  tokens.push_back({Token::Kind::end, ""});
  return tokens;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::all_of(text.begin(), text.end(), is_in_name);
}

std::string replace_names(std::string_view text, const std::function<std::string(const std::string&)>& replace) {
  std::string replaced;
  while (!text.empty()) {
    const std::string word(text.begin(), std::find_if_not(text.begin(), text.end(), is_in_name));
    replaced += word.empty() ? std::string(1, text[0]) : replace(word);
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return replaced;
}

}  // namespace exastep::tune
