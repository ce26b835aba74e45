#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace exastep {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// Another program to run. No shell reads its words.
struct Program {
  std::vector<std::string> words;                                ///< The first is looked up in PATH.
  std::vector<std::pair<std::string, std::string>> variables{};  ///< Added to this process's environment.
  std::optional<std::filesystem::path> output{};                 ///< Takes its standard output.
  std::optional<int> channel{};                                  ///< A descriptor that it gets as `child_channel`.
  bool own_group = false;                                        ///< Keeps the terminal's Ctrl-C from it.
};
// NOLINTEND(readability-redundant-member-init)

constexpr int child_channel = 3;

struct Ending {
  int status = 0;  ///< As a shell gives it: 128 and the signal's number if one ended it.
  int signal = 0;

  /// "exited with status 2", "was ended by signal 11 (Segmentation fault)"
  [[nodiscard]] std::string text() const;
};

/// A child. If it still runs when this ends, it is killed.
class Process {
 public:
  /// Throws InputError if the program cannot be started.
  explicit Process(const Program& program);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Nothing if it still runs after that time.
  std::optional<Ending> wait(double seconds);
  void signal(int number) const;

 private:
  pid_t id_ = 0;
  std::optional<Ending> ending_;
};

/// Runs a user's program to its end, and passes on to it the signals that ask this process to stop.
Ending run_to_end(const Program& program);

/// Ends exastep with a child's status, and prints nothing.
struct PassedStatus {
  int status;
};

/// Whether PATH has it.
bool is_installed(const std::string& name);

}  // namespace exastep
