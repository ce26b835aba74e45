#pragma once

#include <filesystem>
#include <set>

#include "tools/profile/trace/nsys_table.hpp"
#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

/// As UTF-8 with line feeds, however the file was saved.
std::string csv_text(std::string bytes, const std::string& file);

/// Gathers the reports of `nsys stats --format csv` on one run, from any number of files.
class NsysReports {
 public:
  /// Throws InputError.
  void read(const std::filesystem::path& path);

  /// From cuda_gpu_trace and cuda_api_trace. Call it once.
  ProcessTrace take_timeline();
  /// From the summaries, with a warning for whatever was passed over.
  [[nodiscard]] const Summary& totals() const { return totals_; }

 private:
  void take_total(const NsysTable& row);
  void take_work(const NsysTable& row);
  void take_call(const NsysTable& row);
  void take_row(const NsysTable& row);
  /// False if an earlier table gave the same, as cuda_gpu_sum does for cuda_gpu_kern_sum.
  bool is_first_with(const std::string& subject);
  void pass_over(const std::string& why);

  std::string file_;
  int tables_ = 0;
  std::map<std::string, int> table_of_;
  std::set<std::string> process_ids_;
  Summary totals_;
  ProcessTrace timeline_;
};

}  // namespace exastep::profile::trace
