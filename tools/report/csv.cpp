#include "tools/report/csv.hpp"

#include <map>

#include "tools/import/flat_rows.hpp"
#include "tools/report/words.hpp"
#include "tools/results/figures.hpp"

namespace exastep::report {
namespace {

std::string field_of(const Value& value) {
  const auto* given = std::get_if<std::string>(&value);
  return given == nullptr ? value_text(value) : csv_field(printable(*given, given->size()));
}

/// Calls `visit` with each run's rows, and the fields that its lines share.
template <class Visit>
void each_run(const Inputs& inputs, const Visit& visit) {
  for (const Input& input : inputs) {
    for_each_table(input.source, false, [&](const Table& rows, Facts shared) {
      shared.emplace_back("label", input.label);
      visit(rows, shared);
    });
  }
}

}  // namespace

std::string csv_of(const Inputs& inputs) {
  std::vector<std::string> header;
  std::map<std::string, std::size_t> places;
  const auto place_of = [&](const std::string& key) {
    const auto [place, is_new] = places.try_emplace(key, header.size());
    if (is_new) header.push_back(field_of(key));
    return place->second;
  };
  for (const char* key : {"label", "file", "run", "test", "library", "ranks"}) place_of(key);
  const std::size_t fixed = header.size();
  const auto column_of = [&](const std::string& key) { return place_of(place_of(key) < fixed ? "row_" + key : key); };
  each_run(inputs, [&](const Table& rows, const Facts& shared) {
    for (const std::string& key : rows.keys) column_of(key);
    for (const auto& [key, value] : shared) place_of(key);
  });

  std::string text;
  const auto write = [&](const std::vector<std::string>& fields) {
    for (const std::string& field : fields) (text += field) += ',';
    text.back() = '\n';
  };
  write(header);
  each_run(inputs, [&](const Table& rows, const Facts& shared) {
    std::vector<std::string> fields(header.size());
    for (const auto& [key, value] : shared) fields[place_of(key)] = field_of(value);
    std::vector<std::size_t> columns;
    columns.reserve(rows.keys.size());
    for (const std::string& key : rows.keys) columns.push_back(column_of(key));
    for (std::size_t i = 0; i < rows.cells.size(); ++i) {
      fields[columns[i % columns.size()]] = field_of(rows.cells[i]);
      if ((i + 1) % columns.size() == 0) write(fields);
    }
  });
  return text;
}

}  // namespace exastep::report
