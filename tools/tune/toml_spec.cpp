#include <fmt/format.h>

#include <algorithm>

#include "app/io/npy.hpp"
#include "app/problem/toml_entry.hpp"
#include "base/text.hpp"
#include "tools/tune/spec.hpp"

namespace exastep::tune {
namespace {

using Members = std::vector<std::pair<std::string, Entry>>;

Section top_of(const toml::table& table, const std::filesystem::path& path) {
  return Entry(table, path.string(), "")
      .table({"version", "source", "include", "options", "restrictions", "constants", "parameters", "launch",
              "argument", "reference", "metrics"});
}

Members in_order(const std::optional<Entry>& table) {
  Members members = table ? table->members() : Members();
  std::sort(members.begin(), members.end(), [](const auto& one, const auto& other) {
    return one.second.node().source().begin < other.second.node().source().begin;
  });
  return members;
}

/// One item needs no brackets.
std::vector<Entry> list_in(const std::optional<Entry>& entry) {
  if (!entry) return {};
  return entry->node().is_array() ? entry->items() : std::vector{*entry};
}

Value literal_in(const Entry& entry) {
  if (const auto* whole = entry.node().as_integer()) return whole->get();
  if (const auto* truth = entry.node().as_boolean()) return truth->get();
  return entry.node().is_string() ? Value(entry.text()) : Value(entry.number());
}

Expression expression_in(const Entry& entry, const Scope& scope) {
  const Value value = literal_in(entry);
  const auto* truth = std::get_if<bool>(&value);
  return {truth != nullptr ? std::to_string(static_cast<int>(*truth)) : value_text(value), scope, entry.place()};
}

std::vector<Value> values_in(const Entry& entry, const Scope& scope) {
  if (!entry.node().is_array()) return expression_in(entry, {.constants = scope.constants}).plain_items();
  std::vector<Value> values;
  for (const Entry& item : entry.items()) values.push_back(literal_in(item));
  return values;
}

class TomlKernelReader {
 public:
  TomlKernelReader(const toml::table& table, std::filesystem::path path, Parameters parameters, Scope scope)
      : top_(top_of(table, path)),
        path_(std::move(path)),
        parameters_(std::move(parameters)),
        scope_(std::move(scope)) {}

  KernelSpec read() {
    kernel_.source = file_in(top_.require("source", "source = \"kernel.cu\" above the tables"));
    for (const Entry& folder : list_in(top_.find("include"))) kernel_.include.push_back(file_in(folder));
    for (const Entry& option : list_in(top_.find("options"))) kernel_.options.push_back(option.text());
    for (const Entry& argument : list_in(top_.require("argument", "an [[argument]] table for each argument")))
      add_argument(argument);
    for (const Entry& call : list_in(top_.require("launch", "a [launch] table")))
      kernel_.calls.push_back(call_in(call));
    if (const auto reference = top_.find("reference"))
      read_reference(reference->table({"parameters", "launch", "tolerance"}));
    check_kernel_spec(kernel_, parameters_, {path_.string()});
    return std::move(kernel_);
  }

 private:
  [[nodiscard]] std::filesystem::path file_in(const Entry& entry) const { return path_.parent_path() / entry.text(); }

  [[nodiscard]] Expression constant_in(const Entry& entry) const {
    return expression_in(entry, list_scope(parameters_, scope_));
  }

  [[nodiscard]] Fill fill_in(const Section& keys, const std::string& type) const {
    const auto file = keys.find("file");
    const auto fill = keys.find("fill");
    const auto range = keys.find("range");
    const bool is_random = fill && fill->node().is_string() && lower_case(fill->text()) == "random";
    if (file && fill) fill->refuse("a file gives the values too; keep one");
    if (range && !is_random) range->refuse("this needs fill = \"random\"");
    if (file) return {.kind = Fill::Kind::npy, .file = file_in(*file)};
    if (!is_random) return {.low = fill ? constant_in(*fill).real() : 0};
    const bool is_whole = element_type(type) != nullptr && !element_type(type)->is_real();
    Fill random{Fill::Kind::random, 0, is_whole ? 100.0 : 1.0, kernel_.arguments.size()};
    if (!range) return random;
    const std::vector<Entry> ends = range->items();
    if (ends.size() != 2) range->refuse("give the low and the high end, such as [-1, 1]");
    random.low = constant_in(ends[0]).real();
    random.high = constant_in(ends[1]).real();
    return random;
  }

  void add_argument(const Entry& entry) {
    const Section keys = entry.table({"name", "type", "value", "size", "role", "fill", "range", "file", "expected"});
    Argument argument{keys.require("name", "name = \"a\"").text(), entry.place()};
    if (position_of(argument.name))
      entry.refuse(fmt::format("two arguments are named '{}'; rename one", argument.name));
    argument.type = keys.require("type", "type = \"f32\"").text();
    if (const auto value = keys.find("value")) {
      for (const char* key : {"size", "role", "fill", "range", "file", "expected"}) {
        if (const auto other = keys.find(key)) other->refuse("this is for arrays, and 'value' for scalars; keep one");
      }
      argument.role = Argument::Role::scalar;
      argument.value = expression_in(*value, scope_);
    } else {
      read_array(keys, argument);
    }
    kernel_.arguments.push_back(std::move(argument));
  }

  void read_array(const Section& keys, Argument& argument) const {
    const std::vector<std::string> roles{"constant", "in", "out", "inout", "scratch"};
    const std::string role = keys.find("role") ? keys.find("role")->choice(roles) : "in";
    argument.is_symbol = role == "constant";
    argument.is_passed = !argument.is_symbol;
    if (argument.is_passed)
      argument.role = static_cast<Argument::Role>(std::find(roles.begin(), roles.end(), role) - roles.begin());
    argument.fill = fill_in(keys, argument.type);
    const bool is_told = keys.find("size") || !keys.find("file");
    argument.size =
        checked_size(is_told ? constant_in(keys.require("size", "size = 1000, or a value for a scalar")).whole()
                             : NpyReader(argument.fill.file).size(),
                     argument.place);
    if (const auto expected = keys.find("expected")) {
      if (!argument.is_output()) expected->refuse("only an output can have this; add role = \"out\"");
      argument.expected = {{.kind = Fill::Kind::npy, .file = file_in(*expected)}};
    }
  }

  [[nodiscard]] std::optional<std::size_t> position_of(const std::string& name) const {
    for (std::size_t i = 0; i < kernel_.arguments.size(); ++i) {
      if (kernel_.arguments[i].name == name) return i;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Expression> extents_in(const Entry& entry) const {
    std::vector<Expression> extents;
    for (const Entry& item : list_in(entry)) extents.push_back(expression_in(item, scope_));
    if (extents.empty() || extents.size() > 3) entry.refuse("give one, two or three extents, x first");
    return extents;
  }

  KernelCall call_in(const Entry& entry) {
    const Section keys = entry.table({"kernel", "grid", "block", "shared_bytes", "when", "arguments"});
    KernelCall call{keys.require("kernel", "kernel = \"its_name\"").text(),
                    extents_in(keys.require("grid", "grid = \"ceil(n / block_size_x)\"")),
                    extents_in(keys.require("block", "block = \"block_size_x\""))};
    if (const auto bytes = keys.find("shared_bytes")) call.shared_bytes = expression_in(*bytes, scope_);
    if (const auto condition = keys.find("when")) call.condition = expression_in(*condition, scope_);
    for (const Entry& name : list_in(keys.find("arguments"))) {
      const auto position = position_of(name.text());
      if (!position) name.refuse(fmt::format("no [[argument]] is named '{}'; add it", name.text()));
      call.arguments.push_back(*position);
    }
    if (!keys.find("arguments")) call.arguments = passed_arguments(kernel_.arguments);
    replace_names(call.kernel, [&](const std::string& name) {
      if (std::count(scope_.variables.begin(), scope_.variables.end(), name) > 0)
        kernel_.template_parameters.insert(name);
      return name;
    });
    return call;
  }

  void read_reference(const Section& keys) {
    for (const auto& [name, entry] : in_order(keys.find("parameters"))) {
      if (std::count(scope_.variables.begin(), scope_.variables.end(), name) == 0) {
        entry.refuse("this is no parameter; " + suggestion(name, scope_.variables));
      }
      check_macro(name, literal_in(entry), entry.place());
      kernel_.reference_values.emplace_back(name, literal_in(entry));
    }
    for (const Entry& call : list_in(keys.find("launch"))) kernel_.reference_calls.push_back(call_in(call));
    if (const auto tolerance = keys.find("tolerance")) {
      kernel_.tolerance = tolerance->number();
      if (kernel_.tolerance < 0) tolerance->refuse("this is negative; give 0 or more");
    }
  }

  Section top_;
  std::filesystem::path path_;
  Parameters parameters_;
  Scope scope_;
  KernelSpec kernel_;
};

}  // namespace

bool has_grid_table(const std::string& toml, const std::filesystem::path& path) {
  const auto table = parse_toml(toml, path.string());
  return std::any_of(table.begin(), table.end(), [](const auto& member) {
    return lower_case(member.first.str()) == "grid" && member.second.is_table();
  });
}

Spec parse_toml_spec(const std::string& text, const std::filesystem::path& path) {
  const auto table = std::make_shared<const toml::table>(parse_toml(text, path.string()));
  const Section top = top_of(*table, path);
  if (const auto version = top.find("version"); version && version->count(1) > 1) {
    version->refuse("this release reads version 1; update exastep");
  }
  Spec spec{path, text};
  for (const auto& [name, entry] : in_order(top.find("constants"))) {
    spec.scope.constants[name] = expression_in(entry, spec.scope).evaluate();
  }
  std::vector<Entry> restrictions = list_in(top.find("restrictions"));
  for (const auto& [name, entry] : in_order(top.require("parameters", "a [parameters] table"))) {
    // A key that is typed after the parameters falls into their table.
    if (lower_case(name) == "restrictions") {
      for (const Entry& restriction : list_in(entry)) restrictions.push_back(restriction);
    } else {
      spec.add_parameter({name, values_in(entry, spec.scope)}, entry.place());
    }
  }
  for (const Entry& entry : restrictions) spec.restrictions.push_back(expression_in(entry, spec.scope));
  for (const auto& [name, entry] : in_order(top.find("metrics"))) spec.add_metric(name, entry.text(), entry.place());
  spec.kernel = [table, path, parameters = spec.parameters, scope = spec.scope] {
    return TomlKernelReader(*table, path, parameters, scope).read();
  };
  return spec;
}

}  // namespace exastep::tune
