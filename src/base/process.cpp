#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <sstream>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

std::vector<std::string> environment_of(const Program& program) {
  std::vector<std::string> entries;
  for (const char* const* entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : program.variables) {
    std::erase_if(entries, [lead = name + "="](const std::string& entry) { return entry.starts_with(lead); });
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

std::string Ending::text() const {
  return signal == 0 ? fmt::format("exited with status {}", status)
                     : fmt::format("was ended by signal {} ({})", signal, strsignal(signal));
}

Process::Process(const Program& program) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  if (program.output) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, program.output->c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0666);
  }
  if (program.channel) posix_spawn_file_actions_adddup2(&actions, *program.channel, child_channel);
  if (program.own_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> words = program.words;
  std::vector<std::string> entries = environment_of(program);
  static_cast<void>(std::fflush(nullptr));
  const int failure = posix_spawnp(&id_, words.at(0).c_str(), &actions, &attributes, pointers_to(words).data(),
                                   pointers_to(entries).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) {
    throw InputError(fmt::format("{}: cannot run it: {}; check its name and PATH", words[0], errno_text(failure)));
  }
}

Process::~Process() {
  if (ending_) return;
  signal(SIGKILL);
  // One that is stuck in a driver may never die, and must not hold this process too.
  constexpr double patience_seconds = 30;
  wait(patience_seconds);
}

std::optional<Ending> Process::wait(double seconds) {
  const double end = seconds_now() + seconds;
  while (!ending_) {
    int state = 0;
    const pid_t found = waitpid(id_, &state, WNOHANG);
    if (found == id_) {
      ending_ = WIFSIGNALED(state) ? Ending{128 + WTERMSIG(state), WTERMSIG(state)} : Ending{WEXITSTATUS(state)};
    } else if (found < 0) {
      ending_ = Ending{};  // The caller ignores SIGCHLD, so the system has discarded the status.
    } else if (seconds_now() >= end) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return ending_;
}

void Process::signal(int number) const {
  if (!ending_) kill(id_, number);
}

Ending run_to_end(const Program& program) {
  const std::array caught{CaughtSignal(SIGINT), CaughtSignal(SIGTERM), CaughtSignal(SIGHUP), CaughtSignal(SIGUSR1),
                          CaughtSignal(SIGUSR2)};
  Process child(program);
  // A terminal sends Ctrl-C to the child itself, and many programs take a second one as an order to drop everything.
  const bool at_terminal = !program.own_group && tcgetpgrp(STDIN_FILENO) == getpgrp();
  for (;;) {
    if (const auto ending = child.wait(0.02)) return *ending;
    for (const CaughtSignal& each : caught) {
      if (each.take() && (each.number() != SIGINT || !at_terminal)) child.signal(each.number());
    }
  }
}

bool is_installed(const std::string& name) {
  std::istringstream folders(environment("PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path(folder) / name).c_str(), X_OK) == 0) return true;
  }
  return false;
}

}  // namespace exastep
