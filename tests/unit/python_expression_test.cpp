// What comparing with Python itself, in test_tune.py, leaves out: scopes, limits and damaged texts.
#include "base/error.hpp"
#include "support/expressions.hpp"
#include "tools/tune/python/expression.hpp"

namespace exastep::test {
namespace {

std::int64_t whole_in_python(const std::string& text) {
  return tune::Expression(text, {{"x"}, {{"n", std::int64_t{10}}}}, {}).whole(tune::Objects{std::int64_t{3}});
}

std::string repeated_text(const std::string& piece, int times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

TEST(PythonExpression, FollowsPythonsScopesAndChains) {
  for (const auto& [text, value] : std::vector<std::pair<std::string, std::int64_t>>{
           {"sum(x for x in range(x)) + x", 6},
           {"sum([a * b for a in range(x) if a for b in [c for c in range(a + 1)] if b])", 7},
           {"[[x for x in range(x)] for x in (1, 2)][1][-1]", 1},
           {"p['x'] + params[\"n\"]", 13},
           {"math.floor(math . pi)", 3},
           {"1 < x > 2 not in (1,)", 1},
           {"(1 < x) > 1", 0},
           {"5 < x < 1 // 0", 0},
           {"not x == 4 and n or 7", 10},
           {"len(()) + len((1,)) + max(1, 2,) + 0b11 + 1_0", 16},
           {"~x ^ 1 | 2 & 6 << 1", -3}}) {
    EXPECT_EQ(whole_in_python(text), value) << text;
  }
}

TEST(PythonExpression, MayBeLongButNotDeep) {
  EXPECT_EQ(whole_in_python("x" + repeated_text(" + x", 99'999)), 300'000);
  EXPECT_EQ(whole_in_python(repeated_text("[", 100) + "x" + repeated_text("][0]", 100)), 3);
  for (const std::string piece : {"not ", "1 ** ", "0 if 0 else "})
    EXPECT_THROW(whole_in_python(repeated_text(piece, 101) + "x"), InputError) << piece;
  EXPECT_THROW(whole_in_python("len([0" + repeated_text(" for a in [1]", 101) + "])"), InputError);
}

TEST(PythonExpression, DamagedIsEvaluatedOrRefused) {
  constexpr std::array texts{"sum([a * x for a in range(n) if a % 2])", "(x, 2)[0] if 1 < x <= n else -p['x']",
                             "math.ceil(n / x) ** 2 not in [4, 'a'] or None"};
  constexpr std::array pieces{"(", ")", "[", "]", ",", " for a in ", " if ", " not ", "'", ".", "-", "x", "1", "?", ""};
  int accepted = 0;
  for_all(3000, [&] {
    std::string text = draw_from(texts);
    for (Index left = draw(1, 2); left > 0; --left)
      text.replace(draw(0, std::ssize(text)), draw(0, 2), draw_from(pieces));
    try {
      whole_in_python(text);
      ++accepted;
      return std::string();
    } catch (const InputError& error) {
      return std::string_view(error.what()).find("in \"" + text) == std::string::npos ? text : "";
    }
  });
  EXPECT_GT(accepted, 30);
}

}  // namespace
}  // namespace exastep::test
