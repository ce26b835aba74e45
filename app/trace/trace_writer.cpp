#include "app/trace/trace_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/trace/trace_file.hpp"

namespace exastep::profile::trace {

void TraceWriter::add(const ProcessTrace& process) {
  if (count_ == 0) {
    origin_ns_ = std::max<std::int64_t>(0, process.origin_ns);
    file_.write(trace_head(origin_ns_));
  }
  write_trace_part(process, count_++, origin_ns_, [&](std::string_view piece) { file_.write(piece); });
}

void TraceWriter::commit() {
  if (count_ == 0) file_.write(trace_head(0));
  file_.write(trace_tail);
  file_.commit();
}

std::filesystem::path path_for_rank(const std::filesystem::path& path, int rank) {
  return std::filesystem::path(path).replace_extension(fmt::format(".rank{}{}", rank, path.extension().string()));
}

}  // namespace exastep::profile::trace
