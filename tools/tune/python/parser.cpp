// Recursive descent over Python's grammar of expressions. Each rule returns a closure.
// NOLINTBEGIN(misc-no-recursion): `Deeper` bounds it.
#include "tools/tune/python/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "base/text.hpp"
#include "tools/tune/python/functions.hpp"
#include "tools/tune/python/tokens.hpp"

namespace exastep::tune {
namespace {

constexpr int deepest_nesting = 100;
constexpr std::int64_t most_items_handled = 20 * longest_list;

/// From the loosest to the tightest.
const std::vector<std::map<std::string, Operator>>& binary_levels() {
  static const std::vector<std::map<std::string, Operator>> levels{
      {{"|", Operator::either}},
      {{"^", Operator::differ}},
      {{"&", Operator::both}},
      {{"<<", Operator::left}, {">>", Operator::right}},
      {{"+", Operator::add}, {"-", Operator::subtract}},
      {{"*", Operator::multiply}, {"/", Operator::divide}, {"//", Operator::floor_divide}, {"%", Operator::modulo}}};
  return levels;
}

/// Bounds the time and the memory of an evaluation.
Object charged(Frame& frame, Object object) {
  if (const auto* list = std::get_if<List>(&object)) frame.items_handled += 1 + std::ssize(**list);
  if (frame.items_handled > most_items_handled) throw PythonError("it handles over 20 million items");
  return object;
}

Objects values_of(const std::vector<Code>& codes, Frame& frame) {
  Objects values;
  values.reserve(codes.size());
  for (const Code& code : codes) values.push_back(charged(frame, code(frame)));
  return values;
}

Code constant(Object value) {
  return [value = std::move(value)](Frame&) { return value; };
}

/// One `for` of a comprehension, with the `if`s that follow it.
struct Loop {
  std::size_t local;
  Code source;
  std::vector<Code> filters;
};

void run_loops(std::span<const Loop> loops, const Code& item, Frame& frame, Objects& items) {
  if (loops.empty()) {
    items.push_back(charged(frame, item(frame)));
    return;
  }
  const Loop& loop = loops.front();
  const Object source = charged(frame, loop.source(frame));
  frame.locals.resize(std::max(frame.locals.size(), loop.local + 1));
  for (const Object& value : items_of(source)) {
    frame.locals[loop.local] = value;
    const auto passes = [&](const Code& filter) { return truth_of(filter(frame)); };
    if (std::all_of(loop.filters.begin(), loop.filters.end(), passes)) run_loops(loops.subspan(1), item, frame, items);
  }
}

class Parser {
 public:
  Parser(const std::string& text, const Scope& scope, std::set<std::size_t>& uses)
      : tokens_(tokens_of(text)), scope_(scope), uses_(uses) {}

  Code whole_text() { return sequence("", false); }

 private:
  class Deeper {
   public:
    explicit Deeper(int& depth) : depth_(depth) {
      if (++depth_ > deepest_nesting) throw PythonError(fmt::format("it is nested over {} deep", deepest_nesting));
    }
    Deeper(const Deeper&) = delete;
    Deeper& operator=(const Deeper&) = delete;
    ~Deeper() { --depth_; }

   private:
    int& depth_;
  };

  [[nodiscard]] const Token& next() const { return tokens_[at_]; }
  [[nodiscard]] bool sees(std::string_view sign) const { return next().text == sign; }

  bool takes(std::string_view sign) {
    if (!sees(sign)) return false;
    at_ += sign.empty() ? 0 : 1;
    return true;
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    throw PythonError(
        fmt::format("{} is expected {}", wanted, sees("") ? "at the end" : "before '" + next().text + "'"));
  }

  void expect(const std::string& sign) {
    if (!takes(sign)) unexpected(sign.empty() ? "an operator" : "'" + sign + "'");
  }

  std::string name() {
    if (next().kind != Token::Kind::name) unexpected("a name or a value");
    return tokens_[at_++].text;
  }

  Code conditional() {
    const Deeper deeper(depth_);
    Code then = logical("or");
    if (!takes("if")) return then;
    Code test = logical("or");
    expect("else");
    return [then = std::move(then), test = std::move(test), otherwise = conditional()](Frame& frame) {
      return truth_of(test(frame)) ? then(frame) : otherwise(frame);
    };
  }

  /// Gives the operand that decides, as Python does.
  Code logical(std::string_view word) {
    const bool is_or = word == "or";
    std::vector<Code> operands;
    do {
      operands.push_back(is_or ? logical("and") : negation());
    } while (takes(word));
    if (operands.size() == 1) return std::move(operands[0]);
    return [operands = std::move(operands), is_or](Frame& frame) {
      Object value;
      for (const Code& operand : operands) {
        value = operand(frame);
        if (truth_of(value) == is_or) break;
      }
      return value;
    };
  }

  Code negation() {
    if (!takes("not")) return comparisons();
    const Deeper deeper(depth_);
    return [operand = negation()](Frame& frame) { return !truth_of(operand(frame)); };
  }

  std::optional<Comparison> comparison_sign() {
    if (takes("not")) {
      expect("in");
      return Comparison::not_in;
    }
    int index = 0;
    for (const char* sign : {"==", "!=", "<", "<=", ">", ">=", "in"}) {
      if (takes(sign)) return static_cast<Comparison>(index);
      ++index;
    }
    return std::nullopt;
  }

  Code comparisons() {
    Code first = binary(0);
    std::vector<std::pair<Comparison, Code>> chain;
    while (const auto how = comparison_sign()) chain.emplace_back(*how, binary(0));
    if (chain.empty()) return first;
    return [first = std::move(first), chain = std::move(chain)](Frame& frame) {
      Object left = first(frame);
      for (const auto& [how, operand] : chain) {
        Object right = charged(frame, operand(frame));
        if (!compare(how, left, right)) return false;
        left = std::move(right);
      }
      return true;
    };
  }

  Code binary(std::size_t level) {
    if (level == binary_levels().size()) return unary();
    const auto& signs = binary_levels()[level];
    Code first = binary(level + 1);
    std::vector<std::pair<Operator, Code>> chain;
    while (signs.contains(next().text)) {
      const Operator op = signs.at(tokens_[at_++].text);
      chain.emplace_back(op, binary(level + 1));
    }
    if (chain.empty()) return first;
    return [first = std::move(first), chain = std::move(chain)](Frame& frame) {
      Object value = first(frame);
      for (const auto& [op, operand] : chain) value = charged(frame, apply(op, value, operand(frame)));
      return value;
    };
  }

  Code unary() {
    for (const auto& [sign, op, with] :
         {std::tuple{"-", Operator::multiply, -1}, {"+", Operator::multiply, 1}, {"~", Operator::differ, -1}}) {
      if (!takes(sign)) continue;
      const Deeper deeper(depth_);
      return [op = op, with = Object(std::int64_t{with}), operand = unary()](Frame& frame) {
        const Object value = operand(frame);
        real_of(value);  // A list could be multiplied, but has no sign.
        return apply(op, value, with);
      };
    }
    Code base = subscripted(atom());
    if (!takes("**")) return base;
    const Deeper deeper(depth_);
    return [base = std::move(base), exponent = unary()](Frame& frame) {
      return apply(Operator::power, base(frame), exponent(frame));
    };
  }

  Code subscripted(Code list) {
    if (!takes("[")) return list;
    const Deeper deeper(depth_);
    Code index = conditional();
    expect("]");
    return subscripted([list = std::move(list), index = std::move(index)](Frame& frame) {
      const Object whole = list(frame);
      const Objects& items = items_of(whole);
      const std::int64_t at = whole_of(index(frame));
      if (at < -std::ssize(items) || at >= std::ssize(items)) throw PythonError("an index is out of range");
      return items[at < 0 ? at + std::ssize(items) : at];
    });
  }

  Code atom() {
    if (next().kind == Token::Kind::literal) return constant(tokens_[at_++].value);
    if (takes("(")) return sequence(")", false);
    if (takes("[")) return sequence("]", true);
    std::string word = name();
    if (word == "math" && takes(".")) {
      word = name();
      if (word == "pi") return constant(std::numbers::pi);
    }
    if (takes("(")) return call(word);
    // Kernel Tuner also lets restrictions name a parameter as p["name"].
    if ((word == "p" || word == "params") && sees("[") && std::holds_alternative<std::string>(tokens_[at_ + 1].value)) {
      word = std::get<std::string>(tokens_[at_ + 1].value);
      at_ += 2;
      expect("]");
    }
    return variable(word);
  }

  Code variable(const std::string& word) {
    if (const auto local = std::find(locals_.rbegin(), locals_.rend(), word); local != locals_.rend()) {
      return [slot = locals_.rend() - local - 1](Frame& frame) { return frame.locals[slot]; };
    }
    std::vector<std::string> names = scope_.variables;
    if (const std::size_t slot = std::find(names.begin(), names.end(), word) - names.begin(); slot < names.size()) {
      uses_.insert(slot);
      return [slot](Frame& frame) { return frame.variables[slot]; };
    }
    if (scope_.constants.contains(word)) return constant(scope_.constants.at(word));
    for (const auto& [known, value] : scope_.constants) names.push_back(known);
    throw PythonError(
        fmt::format("'{}' is unknown; {}", word, names.empty() ? "put text in quotes" : suggestion(word, names)));
  }

  Code call(const std::string& word) {
    const auto found = python_functions().find(word);
    if (found == python_functions().end()) {
      std::vector<std::string> names;
      for (const auto& [known, function] : python_functions()) names.push_back(known);
      throw PythonError(fmt::format("there is no function '{}'; {}", word, suggestion(word, names)));
    }
    const Function& function = found->second;
    std::vector<Code> arguments = starts_comprehension() ? std::vector{comprehension(")")} : items(")");
    if (arguments.size() < function.least_arguments || arguments.size() > function.most_arguments) {
      throw PythonError(fmt::format("{} does not take {}", word, counted(arguments.size(), "argument")));
    }
    return [&function, arguments = std::move(arguments)](Frame& frame) {
      return function.call(values_of(arguments, frame));
    };
  }

  std::vector<Code> items(const std::string& closing) {
    std::vector<Code> codes;
    while (!sees(closing)) {
      codes.push_back(conditional());
      if (!takes(",")) break;
    }
    expect(closing);
    return codes;
  }

  /// What stands in brackets. Unless it `is_list`, a lone item without a comma is itself.
  Code sequence(const std::string& closing, bool is_list) {
    if (starts_comprehension()) return comprehension(closing);
    std::vector<Code> codes = items(closing);
    if (closing.empty() && codes.empty()) unexpected("a name or a value");
    if (!is_list && codes.size() == 1 && tokens_[at_ - (closing.empty() ? 1 : 2)].text != ",")
      return std::move(codes[0]);
    return [codes = std::move(codes)](Frame& frame) { return list_of(values_of(codes, frame)); };
  }

  /// Where the first `for` of these brackets stands, if they have one.
  [[nodiscard]] std::optional<std::size_t> starts_comprehension() const {
    int open = 0;
    for (std::size_t at = at_; at < tokens_.size() && open >= 0; ++at) {
      const std::string& text = tokens_[at].text;
      if (open == 0 && (text == "for" || text == ",")) return text == "for" ? std::optional(at) : std::nullopt;
      open += static_cast<int>(text == "(" || text == "[") - static_cast<int>(text == ")" || text == "]");
    }
    return std::nullopt;
  }

  /// The loops are read first, since they name what the item uses.
  Code comprehension(const std::string& closing) {
    const Deeper deeper(depth_);
    const std::size_t outer_locals = locals_.size();
    const std::size_t item_at = std::exchange(at_, *starts_comprehension());
    const std::size_t loops_at = at_;
    std::vector<Loop> loops;
    while (takes("for")) {
      if (std::ssize(loops) == deepest_nesting) throw PythonError("it has too many loops");
      const std::string local = name();
      expect("in");
      // Its place is taken before its source is read, so that no comprehension in there uses the same.
      const std::size_t slot = locals_.size();
      locals_.emplace_back();
      Loop& loop = loops.emplace_back(Loop{slot, logical("or"), {}});
      locals_[slot] = local;
      while (takes("if")) loop.filters.push_back(logical("or"));
    }
    expect(closing);
    const std::size_t end = std::exchange(at_, item_at);
    Code item = conditional();
    if (at_ != loops_at) unexpected("'for'");
    at_ = end;
    locals_.resize(outer_locals);
    return [loops = std::move(loops), item = std::move(item)](Frame& frame) {
      Objects made;
      run_loops(loops, item, frame, made);
      return list_of(std::move(made));
    };
  }

  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int depth_ = 0;
  const Scope& scope_;
  std::set<std::size_t>& uses_;
  std::vector<std::string> locals_;
};

}  // namespace

Code compile_python(const std::string& text, const Scope& scope, std::set<std::size_t>& uses) {
  return Parser(text, scope, uses).whole_text();
}

}  // namespace exastep::tune
// NOLINTEND(misc-no-recursion)
