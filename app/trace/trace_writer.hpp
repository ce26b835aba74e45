#pragma once

#include "app/trace/trace.hpp"
#include "base/output_file.hpp"

namespace exastep::profile::trace {

/// A trace's file, which appears whole or not at all.
class TraceWriter {
 public:
  explicit TraceWriter(const std::filesystem::path& path) : file_(path) {}

  /// Times count from the first process's origin.
  void add(const ProcessTrace& process);
  void commit();

 private:
  OutputFile file_;
  int count_ = 0;
  std::int64_t origin_ns_ = 0;
};

/// "run.json" gives "run.rank3.json".
std::filesystem::path path_for_rank(const std::filesystem::path& path, int rank);

}  // namespace exastep::profile::trace
