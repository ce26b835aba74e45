#include "app/io/series_index.hpp"

#include "support/property.hpp"
#include "support/scratch.hpp"

namespace exastep::test {
namespace {

std::string entry_of(const std::filesystem::path& field, Index number) {
  Frame frame;
  frame.time = static_cast<double>(number) / 7;
  return index_entry(numbered(field, number, 9), frame);
}

TEST(SeriesIndex, ARestartMendsOneThatWasTornPastItsCheckpoint) {
  const Scratch scratch;
  for_all(60, [&]() -> std::string {
    const std::filesystem::path field = scratch.path() / std::array{"a&b.vti", "u_1.0.H5", "u 2.npy"}[draw(0, 2)];
    const TimeLogForm form = index_form(field);
    const Index saved = draw(0, 4);
    std::string before = form.header;
    std::string after;
    for (Index number = 0; number < 6; ++number) (number < saved ? before : after) += entry_of(field, number) + '\n';
    after += form.footer;
    write_file(index_for(field), before + after.substr(0, draw(0, std::ssize(after))));

    TimeLog log(index_for(field), form, true);
    const std::optional<std::string> last = log.start(static_cast<double>(saved) / 7);
    if (number_in_entry(last.value_or("")).value_or(-1) != saved - 1) return "the numbers do not go on";
    for (Index number = saved; number < 6; ++number) log.add(entry_of(field, number));
    const std::string found = contents(index_for(field));
    return found == before + after ? "" : found;
  });
}

}  // namespace
}  // namespace exastep::test
