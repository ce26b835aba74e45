// What another program asks for, and how exastep behaves in its process: it prints nothing, sets no time-out, and
// starts and ends no MPI.
#pragma once

#include <filesystem>

#include "app/embed/lent_array.hpp"
#include "app/run/effective.hpp"
#include "mpi/teardown.hpp"

namespace exastep::embed {

struct Request {
  std::optional<std::filesystem::path> file;
  std::string tables;  ///< Without a file: the problem in JSON, the same on every rank.
  std::vector<LentArray> arrays;
  std::vector<std::filesystem::path> array_files;  ///< Those that arrays are mapped from, which are inputs too.

  /// If set, the file or the one array is an image, whose effective properties are wanted.
  std::optional<EffectiveOptions> effective;
  std::optional<std::string> labels;  ///< As in ScanSource, like `spacing`.
  std::optional<std::string> spacing;

  std::string backend = "auto";
  std::string transport = "auto";
  std::optional<std::string> precision;
  std::optional<Index> depth;
  std::vector<int> devices;
  std::vector<std::filesystem::path> outputs;
  std::vector<std::string> command;  ///< For the record.
  bool keeps_fields = true;
  bool gathers = true;
  bool stays_on_gpu = false;         ///< The solve runs on a GPU, and leaves its fields there.
  std::function<bool()> wants_stop;  ///< As in RunSettings.
};

/// One of the choices, in any letter case. Throws InputError.
std::string chosen(const char* argument, const std::string& given, std::vector<std::string> choices, bool has_auto);

/// Of the first array that lies on one, or -1.
int gpu_of(const Request& request);

/// Both are collective. `gpu` has the caller's arrays, or is -1.
RunSettings settings_of(const Communicator& group, const Request& request, int gpu);
Problem problem_of(const Communicator& group, const Request& request);

/// Collective. This rank's share of its machine's cores.
int shared_threads(const Communicator& group);

/// OpenMP has that many while it lives.
class ThreadCount {
 public:
  explicit ThreadCount(int threads);
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount();

 private:
  int before_;
};

/// Runs collective work on that many threads. After an error that all ranks have, it frees what they held together.
template <class Work>
auto as_guest(int threads, Work work) {
  const ThreadCount count(threads);
  try {
    return work();
  } catch (const Error& error) {
    if (error.status() != Status::failure) finish_teardowns();
    throw;
  }
}

}  // namespace exastep::embed
