#include "app/store/checkpoint_file.hpp"

#include <fmt/format.h>

#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "mpi/digest.hpp"

namespace exastep {
namespace {

constexpr std::string_view format_name = "exastep.checkpoint/";
constexpr int format_version = 1;

/// The footer's fields, in order: the format's name, then these, each after a blank but the first, then a line end.
constexpr Index version_digits = 4;
constexpr Index length_digits = 10;  ///< Of the .npy header, and again of the description.
constexpr Index digest_digits = 16;
constexpr Index footer_bytes = std::ssize(format_name) + version_digits + 2 * (length_digits + 1) + digest_digits + 2;
constexpr Index longest_part = Index{1} << 24;

std::string footer_of(const std::string& npy_header, const std::string& description) {
  Digest digest;
  digest.add(npy_header + description);
  return fmt::format("{}{:<{}} {:{}} {:{}} {}\n", format_name, format_version, version_digits, npy_header.size(),
                     length_digits, description.size(), length_digits, digest.total());
}

std::string bytes_at(std::ifstream& file, Index offset, Index length) {
  std::string bytes(length, '\0');
  file.seekg(offset).read(bytes.data(), length);
  return bytes;
}

/// Numbers are stored as text, because JSON has no infinity.
double number_of(const std::string& text) {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

CheckpointDescription parse_description(const std::string& text) {
  const nlohmann::json json = nlohmann::json::parse(text);
  CheckpointDescription description{
      json.at("problem"), json.at("sweeps"), json.at("field_bytes"), json.at("field_digest"), {}};
  for (const auto& [name, texts] : json.at("state").items()) {
    std::vector<double>& numbers = description.state[name];
    for (const auto& number : texts) numbers.push_back(number_of(number));
  }
  return description;
}

}  // namespace

std::string checkpoint_trailer(const std::string& npy_header, const CheckpointDescription& description) {
  std::map<std::string, std::vector<std::string>> state;
  for (const auto& [name, numbers] : description.state) {
    std::vector<std::string>& texts = state[name];
    for (const double number : numbers) texts.push_back(fmt::format("{}", number));
  }
  const nlohmann::json json{{"problem", description.problem},
                            {"sweeps", description.sweeps},
                            {"field_bytes", description.field_bytes},
                            {"field_digest", description.field_digest},
                            {"state", state}};
  const std::string text = json.dump() + "\n";
  return text + footer_of(npy_header, text);
}

CheckpointDescription read_checkpoint_description(const std::filesystem::path& path) {
  std::error_code failure;
  const auto size = static_cast<Index>(std::filesystem::file_size(path, failure));
  std::ifstream file;
  if (!failure) file.open(path, std::ios::binary);
  if (!file.is_open()) {
    throw InputError(fmt::format("{}: cannot read it: {}; check the path, or leave out --restart", path.string(),
                                 errno_text(failure ? failure.value() : errno)));
  }
  const std::string footer = size < footer_bytes ? "" : bytes_at(file, size - footer_bytes, footer_bytes);
  if (!footer.starts_with(format_name)) {
    throw InputError(
        fmt::format("{}: this is not a checkpoint, or it is damaged or cut off; give a file that "
                    "--checkpoint wrote",
                    path.string()));
  }
  int version = 0;
  Index header_bytes = 0;
  Index text_bytes = 0;
  std::istringstream(footer.substr(format_name.size())) >> version >> header_bytes >> text_bytes;
  if (version > format_version) {
    throw InputError(fmt::format("{}: this checkpoint has version {}, and this exastep reads up to {}; use a newer one",
                                 path.string(), version, format_version));
  }
  if (std::min(header_bytes, text_bytes) <= 0 || std::max(header_bytes, text_bytes) > longest_part ||
      header_bytes + text_bytes + footer_bytes > size) {
    refuse_damaged_checkpoint(path, "its footer is wrong");
  }
  const std::string text = bytes_at(file, size - footer_bytes - text_bytes, text_bytes);
  if (footer != footer_of(bytes_at(file, 0, header_bytes), text)) {
    refuse_damaged_checkpoint(path, "the checksum of its description is wrong");
  }
  try {
    CheckpointDescription description = parse_description(text);
    if (header_bytes + description.field_bytes + text_bytes + footer_bytes == size) return description;
    refuse_damaged_checkpoint(path, "its length is wrong");
  } catch (const nlohmann::json::exception& error) {
    refuse_damaged_checkpoint(path, error.what());
  }
}

void refuse_damaged_checkpoint(const std::filesystem::path& path, const std::string& sign) {
  throw InputError(
      fmt::format("{}: this checkpoint is damaged: {}; use another copy, or start afresh", path.string(), sign));
}

}  // namespace exastep
