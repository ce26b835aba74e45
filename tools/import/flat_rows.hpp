#pragma once

#include <functional>

#include "tools/import/source.hpp"

namespace exastep {

/// Calls `visit(rows, shared)` for each table of a file. `shared` holds for all its rows: `file`, `run`, `test`,
/// `library`, `ranks`, and the settings, whose keys start with `setting_`.
///
/// A benchmark's run is a table, and a solve one row. Of the other records, the main lists are tables if
/// `with_any_kind` is set, and those of a plan always.
void for_each_table(const Source& source, bool with_any_kind,
                    const std::function<void(const Table&, const Facts&)>& visit);

/// A JSON list of flat objects, one for each row of each table. A row's key that is also shared starts with `row_`.
std::string flat_rows_json(const std::filesystem::path& path);

}  // namespace exastep
