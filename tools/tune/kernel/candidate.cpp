#include "tools/tune/kernel/candidate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

namespace exastep::tune {
namespace {

bool names_precision(const Value& value) { return is_precision({"", {value}}); }

std::string code_of(const Value& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "1" : "0";
  if (names_precision(value)) return "exastep::" + value_text(value);
  const std::string text = value_text(value);
  return std::holds_alternative<double>(value) && text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

Candidate::Candidate(const KernelSpec& kernel, const Facts& values, bool is_reference) : values(values) {
  for (const Argument& argument : kernel.arguments) {
    const Value& chosen = value_of(values, argument.type);
    types.push_back(element_type(chosen == Value() ? argument.type : value_text(chosen)));
    if (types.back() == nullptr)
      argument.place.refuse(fmt::format("the type '{}' is unknown; give one such as f64", value_text(chosen)));
  }
  const Objects objects = objects_of(values);
  const auto extent = [&](const Expression& expression, std::int64_t least) {
    const std::int64_t count = expression.whole(objects);
    if (count < least || count > INT_MAX)
      obstacle = fmt::format("\"{}\" is {}, which cannot be launched", expression.text(), count);
    return static_cast<unsigned>(count);
  };
  const auto substitute = [&](const std::string& name) {
    return value_of(values, name) == Value() ? name : code_of(value_of(values, name));
  };
  for (const KernelCall& given :
       is_reference && !kernel.reference_calls.empty() ? kernel.reference_calls : kernel.calls) {
    if (given.condition && !given.condition->holds(objects)) continue;
    Geometry geometry;
    for (std::size_t axis = 0; axis < given.grid.size(); ++axis) geometry.grid.at(axis) = extent(given.grid[axis], 1);
    for (std::size_t axis = 0; axis < given.block.size(); ++axis)
      geometry.block.at(axis) = extent(given.block[axis], 1);
    if (given.shared_bytes) geometry.shared_bytes = extent(*given.shared_bytes, 0);
    calls.push_back({replace_names(given.kernel, substitute), geometry, given.arguments});
  }
  if (calls.empty()) obstacle = "no launch has a 'when' that holds";
}

double Candidate::tolerance() const {
  double loosest = 0;
  for (const ElementType* type : types) loosest = std::max(loosest, type->tolerance);
  for (const auto& [name, value] : values) {
    if (names_precision(value)) loosest = std::max(loosest, element_type(value_text(value))->tolerance);
  }
  return loosest;
}

std::string definitions_of(const Facts& values, const std::set<std::string>& template_parameters) {
  const auto is_type = [](const auto& each) { return names_precision(each.second); };
  std::string text = std::any_of(values.begin(), values.end(), is_type) ? "#include <exastep/precision.cuh>\n" : "";
  for (const auto& [name, value] : values) {
    if (is_setting(name)) continue;
    const bool is_text = std::holds_alternative<std::string>(value);
    // #pragma unroll takes no macro, so Kernel Tuner gives it a constant.
    if (template_parameters.contains(name) || (name.find("loop_unroll_factor") != std::string::npos && !is_text)) {
      text += fmt::format("{} {} = {};\n", is_text ? "using" : "constexpr auto", name, code_of(value));
    } else {
      text += fmt::format("#define {} {}\n", name, code_of(value));
    }
  }
  return text;
}

gpu::Compilation compilation_of(const KernelSpec& kernel, const std::string& source, const Candidate& candidate,
                                int architecture) {
  Facts values = candidate.values;
  if (kernel.is_t1) {
    const Geometry& geometry = candidate.calls.front().geometry;
    Facts usual{{"kernel_tuner", std::int64_t{1}}};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      usual.emplace_back(
          std::string("grid_size_") + "xyz" [axis], std::int64_t { geometry.grid.at(axis) });
      usual.emplace_back(
          std::string("block_size_") + "xyz" [axis], std::int64_t { geometry.block.at(axis) });
    }
    for (const auto& each : usual) {
      if (value_of(values, each.first) == Value()) values.push_back(each);
    }
  }
  // A text that stands in a template's arguments may be a type or a value, and only the kernel's name needs it.
  std::erase_if(values, [&](const auto& each) {
    return kernel.template_parameters.contains(each.first) && std::holds_alternative<std::string>(each.second) &&
           !names_precision(each.second);
  });
  gpu::Compilation compilation{kernel.source.string(),
                               fmt::format("#define EXASTEP_TUNING 1\n{}#line 1\n{}\n",
                                           definitions_of(values, kernel.template_parameters), source),
                               {},
                               {fmt::format("--gpu-architecture=sm_{}", architecture)}};
  const auto sets_architecture = [](const std::string& option) {
    return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
  };
  if (std::any_of(kernel.options.begin(), kernel.options.end(), sets_architecture)) compilation.options.clear();
  compilation.options.insert(compilation.options.end(), kernel.options.begin(), kernel.options.end());
  for (const std::filesystem::path& folder : kernel.folders())
    compilation.options.push_back("--include-path=" + folder.string());
  for (const Candidate::Call& call : candidate.calls) compilation.kernels.push_back(call.kernel);
  return compilation;
}

}  // namespace exastep::tune
