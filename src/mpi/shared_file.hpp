#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "mpi/communicator.hpp"

namespace exastep {

using WriteAt = std::function<void(std::int64_t offset, std::string_view bytes)>;

/// Collective. Each rank writes its own parts of one file, which appears whole or not at all. `fill` makes no
/// collective call. Every rank must see the file's folder. `prepare` comes first, on every rank and with the file's
/// temporary name, and may make collective calls. So may `finish`, which comes last, and whose writes count on
/// rank 0 only.
void write_shared_file(const Communicator& group, const std::filesystem::path& path,
                       const std::function<void(const WriteAt&)>& fill,
                       const std::function<void(const std::filesystem::path&)>& prepare = {},
                       const std::function<void(const WriteAt&)>& finish = {});

}  // namespace exastep
