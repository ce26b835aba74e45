#include "mpi/shared_file.hpp"

#include <fmt/format.h>

#include <optional>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/watchdog.hpp"
#include "mpi/mpi_call.hpp"

namespace exastep {
namespace {

void fill_through_mpi(const Communicator& group, const std::filesystem::path& path, const std::string& temporary,
                      const std::function<void(const WriteAt&)>& fill) {
  const auto check = [&](int code) {
    if (code == MPI_SUCCESS) return;
    throw RunError(fmt::format("{}: writing failed: {}; choose a folder with free space that all ranks share",
                               path.string(), mpi_error_text(code)));
  };
  const Waiting waiting("writing a shared file");
  MPI_File file = MPI_FILE_NULL;
  const int opened = MPI_File_open(comm_of(group), temporary.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  group.agree([&] { check(opened); });

  // Closing is collective, so a rank that fails must get there too.
  std::exception_ptr failure;
  try {
    fill([&](std::int64_t offset, std::string_view bytes) {
      const Waiting progress("writing a shared file");
      MPI_Status status;
      check(MPI_File_write_at(file, offset, bytes.data(), mpi_count(bytes.size()), MPI_BYTE, &status));
      int written = 0;
      MPI_Get_count(&status, MPI_BYTE, &written);
      if (written != std::ssize(bytes)) check(MPI_ERR_NO_SPACE);
    });
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  // Rank 0 renames the file next, and can flush only what its own machine holds.
  const int flushed = MPI_File_sync(file);
  const int closed = MPI_File_close(&file);
  group.agree([&] {
    if (failure) std::rethrow_exception(failure);
    check(flushed);
    check(closed);
  });
}

}  // namespace

void write_shared_file(const Communicator& group, const std::filesystem::path& path,
                       const std::function<void(const WriteAt&)>& fill,
                       const std::function<void(const std::filesystem::path&)>& prepare,
                       const std::function<void(const WriteAt&)>& finish) {
  std::optional<OutputFile> file;
  group.on_root([&] { file.emplace(path); });
  const std::string temporary = group.broadcast(file ? file->path().string() : "");
  if (prepare) prepare(temporary);
  if (group.size() == 1) {
    fill([&](std::int64_t offset, std::string_view bytes) { file->write(bytes, offset); });
  } else {
    fill_through_mpi(group, path, temporary, fill);
  }
  std::vector<std::pair<std::int64_t, std::string>> last;
  if (finish) finish([&](std::int64_t offset, std::string_view bytes) { last.emplace_back(offset, bytes); });
  group.on_root([&] {
    for (const auto& [offset, bytes] : last) file->write(bytes, offset);
    file->commit();
  });
}

}  // namespace exastep
