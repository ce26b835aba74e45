#pragma once

#include <filesystem>

#include "engine/engine.hpp"

namespace exastep {

/// Makes bytes to follow a .npy file's values, given its header. NumPy ignores them.
using Trailer = std::function<std::string(const std::string& header)>;

/// Collective. Each rank writes its own nodes of `view`, which may reach past periodic sides.
void write_npy(Engine& engine, const Box& view, const std::filesystem::path& path, const Trailer& trailer = {});

}  // namespace exastep
