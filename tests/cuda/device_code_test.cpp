#include "expr/device_code.hpp"

#include "backend/gpu/cuda/compiler.hpp"
#include "expr/operations.hpp"
#include "support/expressions.hpp"

namespace exastep::test {
namespace {

void expect_formulas_compile(const std::vector<std::string>& texts) {
  const std::vector<std::pair<std::string, double>> parameters{{"gain", 2}};
  std::string source = "extern \"C\" __global__ void formulas(const float* p, const double* data, double* values) {\n";
  for (const std::string& text : texts) {
    const Formula formula = parse_formula(text, 3, parameters);
    source += fmt::format("*values++ = {};\n", device_code(formula, {{"p[0]", "p[1]", "p[2]"}, "data"}));
  }
  EXPECT_TRUE(gpu::compile(gpu::Program{"formulas.cu", {{"formulas.cu", source + "}"}}, 90}).starts_with("\177ELF"));
}

TEST(DeviceCode, CompilesForEveryOperation) {
  std::vector<std::string> texts{"x < y || x >= z && t == 1e-310 || y != 2 ? -x ^ gain : avg(x - y, 3) * pi"};
  for (const RealOperation& each : real_operations()) {
    if (each.operation >= Operation::hypot)
      texts.push_back(fmt::format("{}(x{})", each.name, each.function == nullptr ? ", t" : ""));
  }
  for_all(20, [&] {
    texts.push_back(draw_expression(3));
    return "";
  });
  expect_formulas_compile(texts);
}

TEST(DeviceCode, CompilesForTheLongestAndDeepestFormulas) {
  std::string sum = "x";
  std::string nest = "x";
  while (sum.size() < 3999) sum += "+y";
  while (nest.size() < 3995) nest = fmt::format("abs({})", nest);
  expect_formulas_compile({sum, nest});
}

}  // namespace
}  // namespace exastep::test
