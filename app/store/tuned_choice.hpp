// The solver settings that `tune` found fastest, kept in the cache folder with one file for each situation.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "grid/box.hpp"

namespace exastep {

struct TunedChoice {
  int depth = 1;
  std::optional<int> tile;  ///< Without it, the back end shapes its kernels as it does by default.
  std::optional<std::string> transport;
  Point split{1, 1, 1};

  /// "depth 12, tile 128, split 1x2x1, mpi"
  [[nodiscard]] std::string text() const;
};

/// `situation` describes the hardware and the problem. Throws InputError if there is no cache folder.
std::filesystem::path tuned_choice_file(const std::string& situation);

/// The text of its file; nothing if none is stored.
std::optional<std::string> read_tuned_choice(const std::string& situation);

/// Nothing for a text that is damaged, or of another situation or format.
std::optional<TunedChoice> parse_tuned_choice(const std::string& text, const std::string& situation);

void write_tuned_choice(const std::string& situation, const TunedChoice& choice);

}  // namespace exastep
