// Gives the literals and the names of a parsed expression their meaning in Python.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numbers>

#include "base/text.hpp"
#include "tools/tune/python/bound_tree.hpp"

namespace exastep::tune {
namespace {

/// With `most_loops`, it bounds the evaluator's recursion.
constexpr int deepest_brackets = 100;
constexpr int most_loops = 100;

Language python_language() {
  Language language{true, deepest_brackets, {}};
  for (const auto& [name, function] : python_functions()) language.functions[name] = function.arity;
  return language;
}

bool is_quoted(const std::string& literal) { return literal.starts_with('"') || literal.starts_with('\''); }

Object python_literal(std::string text) {
  if (is_quoted(text)) return text.substr(1, text.size() - 2);
  if (text == "True" || text == "False") return text == "True";
  if (text == "None") return {};
  std::erase(text, '_');
  const char* end = text.data() + text.size();
  const char mark = text.size() > 2 && text[0] == '0' ? static_cast<char>(std::tolower(text[1])) : ' ';
  const std::size_t kind = std::string_view("xob").find(mark);
  const bool is_decimal = kind == std::string_view::npos;
  std::int64_t whole = 0;
  const auto as_whole =
      std::from_chars(text.data() + (is_decimal ? 0 : 2), end, whole, is_decimal ? 10 : std::array{16, 8, 2}.at(kind));
  if (as_whole.ptr == end && as_whole.ec == std::errc()) return whole;
  double real = 0;
  const auto as_real = std::from_chars(text.data(), end, real);
  if (as_whole.ptr != end && as_real.ptr == end && as_real.ec == std::errc()) return real;
  throw ExpressionError(fmt::format("'{}' is not a number of 64 bits", text));
}

/// Kernel Tuner also lets restrictions name a parameter as p["name"]. The p that is left over becomes None.
void read_as_name(Term& subscript, SyntaxTree& terms) {
  Term& table = terms[subscript.operands[0]];
  const std::string& key = terms[subscript.operands[1]].text;
  if (table.operation != Operation::variable || (table.text != "p" && table.text != "params") || !is_quoted(key))
    return;
  table = {.text = "None"};
  subscript = {Operation::variable, {}, key.substr(1, key.size() - 2), subscript.parent};
}

/// For each term, the innermost loop whose variable it sees, or -1. It numbers the loops too.
std::vector<int> enclosing_loops(BoundTree& tree) {
  std::vector<int> loops(tree.terms.size(), -1);
  for (auto i = std::ssize(tree.terms); i-- > 0;) {
    const Term& term = tree.terms[i];
    int innermost = loops[i];
    const int earlier_loops = tree.loops;
    for (const int operand : term.operands) {
      loops[operand] = innermost;
      if (tree.terms[operand].operation != Operation::loop) continue;
      tree.terms[innermost = operand].index = tree.loops++;
    }
    if (tree.loops - earlier_loops > most_loops) throw ExpressionError("it has too many loops");
    if (term.operation == Operation::comprehension) loops[term.operands[0]] = innermost;
  }
  return loops;
}

void bind_constant(Term& term, Object value, BoundTree& tree) {
  term.operation = Operation::constant;
  term.index = static_cast<int>(tree.constants.size());
  tree.constants.push_back(std::move(value));
}

void bind_name(Term& term, const Scope& scope, BoundTree& tree) {
  const std::string& name = term.text;
  if (const auto found = std::ranges::find(scope.variables, name); found != scope.variables.end()) {
    tree.uses.insert(term.index = static_cast<int>(found - scope.variables.begin()));
  } else if (name == "math.pi" || scope.constants.contains(name)) {
    bind_constant(term, name == "math.pi" ? std::numbers::pi : scope.constants.at(name), tree);
  } else {
    std::vector<std::string> names = scope.variables;
    for (const auto& [known, value] : scope.constants) names.push_back(known);
    throw ExpressionError(
        fmt::format("'{}' is unknown; {}", name, names.empty() ? "put text in quotes" : suggestion(name, names)));
  }
}

}  // namespace

BoundTree parse_python(const std::string& text, const Scope& scope) {
  static const Language language = python_language();
  BoundTree tree{parse_expression(text, language)};
  for (Term& term : tree.terms) {
    if (term.operation == Operation::subscript) read_as_name(term, tree.terms);
  }
  const std::vector<int> loops = enclosing_loops(tree);
  for (std::size_t i = 0; i < tree.terms.size(); ++i) {
    Term& term = tree.terms[i];
    if (term.operation == Operation::constant) {
      bind_constant(term, python_literal(term.text), tree);
    } else if (term.operation == Operation::call) {
      term.index = static_cast<int>(tree.functions.size());
      tree.functions.push_back(&python_functions().at(term.text));
    } else if (term.operation == Operation::variable) {
      int loop = loops[i];
      while (loop >= 0 && tree.terms[loop].text != term.text) loop = loops[loop];
      if (loop < 0) bind_name(term, scope, tree);
      if (loop >= 0) std::tie(term.operation, term.index) = std::pair(Operation::loop_variable, tree.terms[loop].index);
    }
  }
  return tree;
}

}  // namespace exastep::tune
