#include "tools/report/sections/sections.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {

Section files_section(const Inputs& inputs, Document& document) {
  const std::set<std::string> drawn{"log", "import", "bench", "solve", "jacobi"};
  Listing files{"What this report was made from", {"Label", "File", "Kind", "Ended", "Command"}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    const Node record = input.record();
    files.add({{input.label, input.file_name(), input.kind, record["ended"].text().value_or(""),
                command_text(record["command"].texts())}});
    if (!input.source.runs.empty() || input.kind == "solve" || input.kind == "jacobi" ||
        !nested_keys_of(input.kind).empty())
      continue;
    document.findings.push_back({Finding::Level::warning, "not-shown", i, input.label,
                                 drawn.contains(input.kind)
                                     ? "The record has no runs"
                                     : "This version shows no results of records of kind '" + input.kind + "'"});
  }
  Section section{"Files"};
  section.listings.push_back(std::move(files));
  return section;
}

}  // namespace exastep::report
