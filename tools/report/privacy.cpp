#include "tools/report/privacy.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace exastep::report {
namespace {

bool names_a_secret(std::string_view name) {
  constexpr std::array signs{"secret", "token",  "passw",  "credential", "_key",     "apikey",
                             "auth",   "cookie", "_proxy", "environ",    "env_list", "precondition_transports"};
  const std::string lowered = lower_case(name);
  return lowered == "env" || lowered.starts_with("env_") || lowered.ends_with("_env") ||
         std::any_of(signs.begin(), signs.end(),
                     [&](const char* sign) { return lowered.find(sign) != std::string::npos; });
}

}  // namespace

bool is_public_key(std::string_view key) { return lower_case(key) == key && !names_a_secret(key); }

bool is_tuning_variable(std::string_view name) {
  constexpr std::array families{"CUDA_", "EXASTEP_", "FI_",      "GOMP_",  "HCOLL_",     "HIP_",
                                "HSA_",  "I_MPI_",   "KMP_",     "MPICH_", "MPIR_CVAR_", "MV2_",
                                "MVP_",  "NCCL_",    "NVSHMEM_", "OMP_",   "OMPI_MCA_",  "PSM2_",
                                "PSM3_", "RCCL_",    "ROCR_",    "SHARP_", "UCC_",       "UCX_"};
  return !names_a_secret(name) &&
         std::any_of(families.begin(), families.end(), [&](const char* family) { return name.starts_with(family); });
}

std::vector<std::string> withhold_private_keys(Run& run) {
  std::vector<std::string> withheld;
  for (const auto& [key, value] : run.settings) {
    if (!is_public_key(key)) withheld.push_back(key);
  }
  std::erase_if(run.settings, [](const auto& setting) { return !is_public_key(setting.first); });

  const std::vector<std::string>& keys = run.rows.keys;
  if (std::all_of(keys.begin(), keys.end(), is_public_key)) return withheld;
  Table kept;
  std::vector<bool> is_kept;
  for (const std::string& key : keys) {
    is_kept.push_back(is_public_key(key));
    (is_kept.back() ? kept.keys : withheld).push_back(key);
  }
  for (std::size_t i = 0; i < run.rows.cells.size(); ++i) {
    if (is_kept[i % keys.size()]) kept.cells.push_back(std::move(run.rows.cells[i]));
  }
  run.rows = std::move(kept);
  return withheld;
}

}  // namespace exastep::report
