#include "tools/report/crate/storage.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "base/handle.hpp"
#include "base/output_file.hpp"
#include "tools/report/crate/checksum.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {
namespace fs = std::filesystem;
namespace {

/// Empty unless it is a file that can be read.
std::string contents_of(const fs::path& path) {
  std::ostringstream text;
  if (fs::is_regular_file(path)) text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

/// Gives the folder, and all in it, the modes of their namesakes in the crate that it replaces.
void copy_modes(const fs::path& old, const fs::path& folder) {
  const auto copy_mode = [](const fs::path& from, const fs::path& to) {
    std::error_code is_new;
    const fs::file_status status = fs::status(from, is_new);
    if (!is_new) fs::permissions(to, status.permissions());
  };
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    copy_mode(old / entry.path().lexically_relative(folder), entry.path());
  copy_mode(old, folder);
}

la_ssize_t append(archive* /*zip*/, void* bytes, const void* data, std::size_t length) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(data), length);
  return static_cast<la_ssize_t>(length);
}

}  // namespace

void check_replaceable(const fs::path& folder) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(printable(fmt::format("--crate {}: {}; name a new folder", folder.string(), cause)));
  };
  if (!fs::exists(folder)) return;
  if (!fs::is_directory(folder)) refuse("this is a file");
  if (fs::equivalent(folder, ".")) refuse("this is the current folder");
  if (fs::is_empty(folder)) return;
  if (contents_of(folder / metadata_name).find(report_action_id) == std::string::npos) {
    refuse("the folder is not empty, and not a crate that exastep wrote");
  }
  std::set<std::string> sums;
  std::istringstream lines(contents_of(folder / checksums_name));
  for (std::string line; std::getline(lines, line);) sums.insert(line);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().lexically_relative(folder).string();
    if (name == checksums_name || (entry.is_directory() && !entry.is_symlink())) continue;
    if (!sums.contains(sha256_of(contents_of(entry.path())) + "  " + name)) {
      refuse(name + " was added or changed since the crate was written, and would be lost");
    }
  }
}

StagedCrate::StagedCrate(const fs::path& folder) : target_(folder) {
  temporary_ = temporary_beside(target_);
  std::error_code failure;
  if (fs::create_directory(temporary_, failure)) return;
  throw InputError(fmt::format("--crate {}: cannot write beside it: {}; choose another path or create its parent",
                               folder.string(), failure.message()));
}

StagedCrate::~StagedCrate() {
  std::error_code ignored;
  fs::remove_all(temporary_, ignored);
}

void StagedCrate::write(const CrateFiles& files) {
  for (const CrateFile& file : files) {
    const fs::path path = temporary_ / "new" / file.path;
    fs::create_directories(path.parent_path());
    write_file(path, file.bytes);
  }
}

void StagedCrate::commit() {
  // Two steps, since the file systems of clusters cannot exchange two names.
  const bool replaces = fs::exists(target_);
  std::error_code failure;
  if (replaces) {
    copy_modes(target_, temporary_ / "new");
    fs::rename(target_, temporary_ / "old", failure);
  }
  if (!failure) {
    fs::rename(temporary_ / "new", target_, failure);
    if (failure && replaces) fs::rename(temporary_ / "old", target_);
  }
  if (failure) throw RunError(fmt::format("--crate {}: {}; name a new folder", target_.string(), failure.message()));
}

std::string zip_of(const CrateFiles& files) {
  std::string bytes;
  const Handle<archive*, archive_write_free> zip(archive_write_new());
  const auto check = [&](la_ssize_t status) {
    if (status >= 0) return;
    const char* cause = archive_error_string(zip.get());
    throw RunError(
        fmt::format("--zip: libarchive failed: {}; use --crate", cause == nullptr ? "no cause given" : cause));
  };
  check(archive_write_set_format_zip(zip.get()));
  check(archive_write_set_bytes_in_last_block(zip.get(), 1));
  check(archive_write_open(zip.get(), &bytes, nullptr, append, nullptr));
  for (const CrateFile& file : files) {
    const Handle<archive_entry*, archive_entry_free> entry(archive_entry_new());
    archive_entry_set_pathname(entry.get(), file.path.c_str());
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(file.bytes.size()));
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    check(archive_write_header(zip.get(), entry.get()));
    check(archive_write_data(zip.get(), file.bytes.data(), file.bytes.size()));
  }
  check(archive_write_close(zip.get()));
  return bytes;
}

}  // namespace exastep::report
