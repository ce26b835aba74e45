#pragma once

#include "cli/options.hpp"
#include "tools/bench/catalogue.hpp"

namespace exastep::cli {

/// "8", "64k", "1.5G" or "1GB", in powers of 1024. Throws InputError, which names `flag`.
Index size_in(const std::string& flag, const std::string& text, Index most);

/// "MIN:MAX", "MIN:", ":MAX" or "MAX".
void read_range(const std::string& flag, const std::string& text, Index least, Index most, std::optional<Index>& low,
                std::optional<Index>& high);

/// For flags that cannot change a figure. The run goes on with a warning.
void add_ignored(Options& options, const std::string& names, bool has_value, bench::Settings& settings);

/// Each tool's flags, as far as the test takes them.
void add_osu_flags(Options& options, const bench::Test& test, bench::Settings& settings);
void add_nccl_flags(Options& options, bench::Settings& settings, double& timeout_seconds);

/// OSU's -c and -z take a value only if it is attached, which the parser does not know of.
Words with_optional_values(Words words);

/// Throws InputError for flags that contradict each other.
void check_nccl_flags(const bench::Settings& settings);

}  // namespace exastep::cli
