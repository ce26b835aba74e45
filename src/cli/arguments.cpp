#include "cli/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "backend/backends.hpp"
#include "base/text.hpp"
#include "transport/choice.hpp"

namespace exastep::cli {
namespace {

constexpr Index most = 1'000'000'000'000'000;

constexpr std::array<std::string_view, 12> one_dash_flags{"-nx",
                                                          "-ny",
                                                          "-niter",
                                                          "-nccheck",
                                                          "-csv",
                                                          "-nop2p",
                                                          "-use_hp_streams",
                                                          "-user_buffer_reg",
                                                          "-use_block_comm",
                                                          "-neighborhood_sync",
                                                          "-norm_overlap",
                                                          "-use_mc_red"};

/// Decimal only: CLI11 would read 010 as octal.
template <class Number>
std::optional<Number> number_in(std::string_view text, Number least, Number greatest) {
  Number value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool good = failure == std::errc() && end == text.data() + text.size() && value >= least && value <= greatest;
  return good ? std::optional(value) : std::nullopt;
}

using Reader = std::function<void(const std::string&)>;

CLI::Option* add_value(CLI::App& command, const std::string& flag, const std::string& shown_as, Reader read,
                       const std::string& help) {
  const auto take = [read = std::move(read)](const CLI::results_t& texts) {
    read(texts.front());
    return true;
  };
  return command.add_option(flag, take, help)->type_name(shown_as);
}

template <class Number>
void add_count(CLI::App& command, const std::string& flag, Number& into, Index least, Index greatest,
               const std::string& help) {
  const auto read = [=, &into](const std::string& text) {
    const Index value = number_in(text, least, greatest).value_or(-1);
    if (value < 0)
      throw InputError(fmt::format("{} {}: give a whole number from {} to {}", flag, text, least, greatest));
    into = value;
  };
  add_value(command, flag, "N", read, help);
}

CLI::Option* add_seconds(CLI::App& command, const std::string& flag, double& into, double least,
                         const std::string& help) {
  const auto read = [=, &into](const std::string& text) {
    const auto value = number_in(text, least, static_cast<double>(most));
    if (!value) throw InputError(fmt::format("{} {}: give a number of seconds, {} or more", flag, text, least));
    into = *value;
  };
  return add_value(command, flag, "SECONDS", read, fmt::format("{} ({})", help, into));
}

template <class Number>
void add_list(CLI::App& command, const std::string& flag, std::vector<Number>& into, Number least,
              const std::string& example, const std::string& help) {
  const auto read = [=, &into](const std::string& text) {
    constexpr Number greatest = 1'000'000;
    constexpr std::size_t longest = 1024;
    into.clear();
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(text.find_first_of(",xX", start), text.size());
      const auto value = number_in(CLI::detail::trim_copy(text.substr(start, end - start)), least, greatest);
      if (!value || into.size() == longest) {
        throw InputError(fmt::format("{} {}: give up to {} whole numbers from {} to {}, such as {}", flag, text,
                                     longest, least, greatest, example));
      }
      into.push_back(*value);
      start = end + 1;
    }
  };
  add_value(command, flag, example, read, help);
}

void add_choice(CLI::App& command, const std::string& flag, const std::vector<std::string>& choices, const Reader& take,
                const std::string& help) {
  const auto read = [=](const std::string& text) {
    if (std::find(choices.begin(), choices.end(), lower_case(text)) == choices.end()) {
      throw InputError(fmt::format("{} {}: unknown; {}", flag, text, suggestion(text, choices)));
    }
    take(lower_case(text));
  };
  add_value(command, flag, fmt::format("{}", fmt::join(choices, "|")), read, help);
}

std::vector<std::string> with_auto(std::vector<std::string> names) {
  names.insert(names.begin(), "auto");
  return names;
}

void add_parallel_options(CLI::App& command, RunArguments& run, const std::vector<std::string>& transports) {
  EngineSettings& settings = run.settings;
  add_choice(
      command, "--transport", transports, [&](const auto& name) { settings.transport = name; },
      "How ranks and devices exchange halos");
  add_list(command, "--devices", settings.devices, 0, "0,1,2,3", "The GPUs that a machine's ranks share out");
  add_list<Index>(command, "--split", run.split, 1, "2x4", "Blocks along x, y and z (default: the least surface)");
  command.add_flag_callback(
      "--no-overlap", [&] { settings.overlap = false; }, "Exchange halos after all sweeps, not beside the interior's");
  command.add_flag_callback(
      "--no-graphs", [&] { settings.graphs = false; }, "Launch each kernel, not a CUDA graph");
  add_seconds(command, "--timeout", run.timeout_seconds, 1, "End the job when a rank waits this long for others");
}

void add_checkpoint_options(CLI::App& command, CheckpointOptions& options) {
  const auto add_path = [&](const char* flag, std::optional<std::filesystem::path>& into, const char* help) {
    const auto read = [flag, &into](const std::string& path) {
      if (path.empty()) throw InputError(fmt::format("{}: the path is empty; name a file", flag));
      into = path;
    };
    return add_value(command, flag, "PATH", read, help);
  };
  CLI::Option* path =
      add_path("--checkpoint", options.save_to, "Save the run: at intervals, at the end, on SIGUSR1 and SIGTERM");
  add_seconds(command, "--checkpoint-every", options.interval_seconds, 0, "The interval")->needs(path);
  add_path("--restart", options.restart_from, "Go on from a checkpoint");
}

/// The flags that only some of the original's variants have. They take one dash, like its others.
void add_variant_flags(CLI::App& command, EngineSettings& settings) {
  const auto add = [&](const char* flag, const std::function<void()>& take) {
    command.add_flag_callback(flag, take)->group("");
  };
  for (const char* flag : {"--user_buffer_reg", "--use_mc_red"})
    add(flag, [&] { settings.preferred_transport = "nccl"; });
  for (const char* flag : {"--use_block_comm", "--neighborhood_sync", "--norm_overlap"}) {
    add(flag, [&] { settings.preferred_transport = "nvshmem-device"; });
  }
  add("--nop2p", [&] { settings.peer_access = false; });
  add("--use_hp_streams", [] {});  // Edges always take one.
}

void check_together(const RunArguments& run) {
  const EngineSettings& settings = run.settings;
  if (!settings.devices.empty() && settings.backend != "auto" && settings.backend != "cuda") {
    throw InputError(
        fmt::format("--devices names GPUs, which --backend {} does not use; leave one out", settings.backend));
  }
  if (settings.transport == "all" && (run.outputs.checkpoints.save_to || run.outputs.checkpoints.restart_from)) {
    throw InputError("--transport all makes several runs, which cannot share a checkpoint; name one transport");
  }
}

void add_run_options(CLI::App& command, RunArguments& run, const std::vector<std::string>& transports) {
  add_choice(
      command, "--backend", with_auto(backend_names()), [&](const auto& name) { run.settings.backend = name; },
      "Where to compute; auto takes a GPU if every rank has one");
  add_choice(
      command, "--precision", {"f32", "f64"},
      [&](const auto& name) { run.precision = name == "f32" ? Precision::f32 : Precision::f64; },
      "Of the field and the arithmetic");
  add_count(command, "--depth", run.settings.depth, 1, max_depth,
            "Sweeps in a pass, and the halos' depth (default: the fastest)");
  const auto add_files = [&](const char* flag, auto take, const char* help) {
    command
        .add_option_function<std::vector<std::string>>(
            flag, [take](const std::vector<std::string>& paths) { std::for_each(paths.begin(), paths.end(), take); },
            help)
        ->type_name("FILE")
        ->allow_extra_args(false)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  };
  add_files(
      "--out",
      [&](const std::filesystem::path& path) {
        (lower_case(path.extension().string()) == ".json" ? run.outputs.records : run.outputs.fields).push_back(path);
      },
      "Write the field (.npy), a picture (.png) or the record (.json); may repeat");
  add_files(
      "--json", [&](const std::filesystem::path& path) { run.outputs.records.push_back(path); },
      "Write the result record");
  add_parallel_options(command, run, transports);
  add_checkpoint_options(command, run.outputs.checkpoints);
}

CLI::App& add_solve(CLI::App& program, SolveArguments& solve) {
  CLI::App& command = *program.add_subcommand("solve", "Solve a diffusion or Poisson problem");
  command.add_option("problem", solve.problem, "The problem file")->required()->type_name("PROBLEM.toml");
  add_run_options(command, solve.run, with_auto(transport_names()));
  command.footer(
      "With neither --out nor --json, NAME.toml gives NAME.out.npy and NAME.out.png in the current folder.\n"
      "Example: exastep solve examples/plate.toml --out plate.png --json plate.json");
  return command;
}

CLI::App& add_jacobi(CLI::App& program, JacobiArguments& jacobi) {
  CLI::App& command = *program.add_subcommand("jacobi", "Run the standard multi-GPU Jacobi benchmark");
  add_count(command, "--nx", jacobi.nx, 3, most, "Columns, walls included (16384)");
  add_count(command, "--ny", jacobi.ny, 3, most, "Rows, periodic images included (16384)");
  add_count(command, "--niter", jacobi.iterations, 0, most, "The most sweeps (1000)");
  add_count(command, "--nccheck", jacobi.norm_check_interval, 1, most, "Check the norm every N sweeps (1)");
  command.add_flag("--csv", jacobi.csv, "Print one line of comma-separated figures");
  command.add_option("--initial", jacobi.initial, "The starting field (zero)")->type_name("zero|random|FILE.npy");
  command.add_flag_callback(
      "--no-verify", [&] { jacobi.verify = false; }, "On several devices, skip the check against one");
  std::vector<std::string> transports = with_auto(transport_names());
  transports.emplace_back("all");
  add_run_options(command, jacobi.run, transports);
  add_variant_flags(command, jacobi.run.settings);
  command.footer(
      "-nx, -ny, -niter, -nccheck and -csv also work with one dash, as do the original's -use_hp_streams,\n"
      "-user_buffer_reg, -use_block_comm, -neighborhood_sync, -norm_overlap, -use_mc_red and -nop2p.\n"
      "The default precision is f32.\n"
      "Example: mpirun -np 2 exastep jacobi -nx 4096 -ny 4096 -nccheck 100");
  return command;
}

void refuse_leftovers(const CLI::App& command) {
  const std::vector<std::string> unknown = command.remaining();
  if (unknown.empty()) return;
  std::vector<std::string> known;
  if (unknown.front().starts_with('-') || command.get_parent() != nullptr) {
    for (const CLI::Option* option : command.get_options()) {
      if (option->nonpositional() && !option->get_name().empty()) known.push_back(option->get_name());
    }
  } else {
    for (const CLI::App* each : command.get_subcommands({})) known.push_back(each->get_name());
  }
  throw InputError(fmt::format("unknown argument '{}'; {}", unknown.front(), suggestion(unknown.front(), known)));
}

}  // namespace

Command parse_arguments(const std::vector<std::string>& words) {
  CLI::App program("Structured-grid solvers for one CPU or many GPUs", "exastep");
  program.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  program.set_version_flag("--version", "exastep " EXASTEP_VERSION);
  program.allow_extras()->require_subcommand(0, 1);
  SolveArguments solve;
  JacobiArguments jacobi;
  solve.run.outputs.command = jacobi.run.outputs.command = words;
  const CLI::App& solve_command = add_solve(program, solve);
  const CLI::App& jacobi_command = add_jacobi(program, jacobi);

  // CLI11 takes the words last first, and long flags only with two dashes.
  std::vector<std::string> reversed(words.rbegin(), words.rend() - 1);
  for (std::string& word : reversed) {
    if (std::find(one_dash_flags.begin(), one_dash_flags.end(), word) != one_dash_flags.end())
      word.insert(word.begin(), '-');
  }
  try {
    program.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return Text{program.help()};
  } catch (const CLI::CallForVersion& version) {
    return Text{fmt::format("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  for (const CLI::App* command : {&std::as_const(program), &solve_command, &jacobi_command}) refuse_leftovers(*command);
  check_together(solve_command.parsed() ? solve.run : jacobi.run);
  if (solve_command.parsed()) return solve;
  if (jacobi_command.parsed()) return jacobi;
  throw InputError("no command was given; use solve or jacobi, or see --help");
}

}  // namespace exastep::cli
