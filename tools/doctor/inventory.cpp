#include "tools/doctor/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include <fstream>
#include <map>
#include <set>

#include "app/io/formats.hpp"
#include "app/meter/gauge.hpp"
#include "app/meter/nvml.hpp"
#include "app/record/machine.hpp"
#include "backend/backends.hpp"
#include "base/cache_folder.hpp"
#include "base/output_file.hpp"
#include "base/process.hpp"
#include "mpi/cpu_binding.hpp"
#include "mpi/cuda_awareness.hpp"
#include "mpi/session.hpp"
#include "transport/choice.hpp"

namespace exastep::doctor {
namespace {

using Verdict = Check::Status;

class Inventory {
 public:
  Inventory(const Communicator& world, const Devices& devices, const Reporter& report)
      : world_(world), devices_(devices), report_(report) {}

  void take() {
    build();
    launch();
    gpus();
    libraries();
    meters();
    cache();
  }

 private:
  /// Ranks that find the same share a line.
  void each_rank(const std::string& subject, Verdict status, const std::string& text) const {
    std::map<std::string, std::vector<int>> ranks_with;
    int rank = 0;
    for (const std::string& found : world_.gather_all(static_cast<char>(status) + text))
      ranks_with[found].push_back(rank++);
    for (const auto& [found, ranks] : ranks_with) {
      if (found.size() == 1) continue;
      const std::string who =
          ranks_with.size() == 1 ? "" : fmt::format("rank{} {}: ", ranks.size() == 1 ? "" : "s", ranges_text(ranks));
      report_({subject, static_cast<Verdict>(found[0]), who + found.substr(1)});
    }
  }

  /// `find` describes a part, or throws RunError with the remedy. One that was built and does not load is a fault.
  void part(const std::string& subject, const char* module, const std::function<std::string()>& find) const {
    Check check;
    try {
      check.text = find();
    } catch (const RunError& error) {
      check = {{}, is_built(module) ? Verdict::warning : Verdict::absent, error.what()};
    }
    each_rank(subject, check.status, check.text);
  }

  void build() const {
    std::vector<std::string> built;
    std::vector<std::string> missing;
    for (const char* module : {"cuda", "nccl", "nvshmem", "hdf5", "tiff", "report", "inject", "lesson"})
      (is_built(module) ? built : missing).emplace_back(module);
    each_rank("build", Verdict::ok,
              fmt::format("exastep {}; with: {}; without: {}", EXASTEP_VERSION,
                          built.empty() ? "-" : fmt::format("{}", fmt::join(built, " ")),
                          missing.empty() ? "-" : fmt::format("{}", fmt::join(missing, " "))));
    const Machine machine = describe_machine(world_);
    each_rank("processor", Verdict::ok, machine.cpu.value_or("unknown"));
    each_rank("container", Verdict::ok, machine.container.value_or(""));
  }

  void launch() const {
    const std::vector<CpuBinding> bindings = gather_bindings(world_);
    std::set<std::string> hosts;
    for (const CpuBinding& binding : bindings) hosts.insert(binding.host);
    each_rank("MPI", Verdict::ok,
              fmt::format("{}; {}", mpi_library(),
                          world_.has_mpi()
                              ? fmt::format("{} on {}", counted(world_.size(), "rank"), counted(hosts.size(), "host"))
                              : "not started; to test it, run: mpirun -np 2 exastep doctor"));
    std::string own = fmt::format("{}, cores {}, {}", host_name(), bindings[world_.rank()].cpus,
                                  counted(omp_get_max_threads(), "thread"));
    for (const auto& device : devices_) {
      if (const auto gpu = device->gpu()) own += fmt::format(", GPU {} at {}", gpu->ordinal, gpu->bus);
    }
    each_rank("binding", Verdict::ok, own);
    for (const std::string& warning : placement_warnings(bindings, std::nullopt))
      report_({"binding", Verdict::warning, warning});
    const bool has_too_many = omp_get_max_threads() > std::ssize(allowed_cpus());
    each_rank(
        "binding", Verdict::warning,
        has_too_many ? "there are more threads than processors; lower OMP_NUM_THREADS, or bind the rank to more" : "");
  }

  void gpus() const {
    const std::optional<std::string> obstacle = cuda_obstacle();
    // The kernel's driver is there, so the user meant to have a GPU.
    const bool is_expected = is_built("cuda") && !nvml_buses().empty();
    each_rank("GPU", is_expected ? Verdict::warning : Verdict::absent,
              obstacle ? *obstacle + "; the cpu back end needs none" : "");
    const std::vector<GpuIdentity> visible = visible_gpus();
    const auto most = world_.reduced<Index>(std::ssize(visible), Reduce::max);
    for (int number = 0; number < most; ++number) {
      each_rank(fmt::format("GPU {}", number), Verdict::ok,
                number < std::ssize(visible) ? describe(visible[number]) : "");
      const bool has_peers = number < std::ssize(visible) && visible.size() > 1;
      const Check peers = has_peers ? peers_of(number, visible) : Check();
      each_rank(fmt::format("peers of GPU {}", number), peers.status, peers.text);
    }
    if (most == 1)
      report_({"peer access", Verdict::absent,
               "each rank sees one GPU; under Slurm, --gpu-bind none shows it those of its node"});
    gpu_binding();
  }

  static std::string describe(const GpuIdentity& gpu) {
    return fmt::format("{}, {}, compute capability {}.{}, driver for {}", gpu.name,
                       bytes_text(static_cast<double>(gpu.memory_bytes)), gpu.architecture / 10, gpu.architecture % 10,
                       gpu.driver);
  }

  static Check peers_of(int number, const std::vector<GpuIdentity>& visible) {
    Check check;
    for (const GpuIdentity& other : visible) {
      if (other.ordinal == number) continue;
      const bool reaches = has_peer_access(number, other.ordinal);
      const auto link = GpuSensors(visible[number].bus).link_to(GpuSensors(other.bus));
      check.text += fmt::format("{}{}: {}", check.text.empty() ? "" : ", ", other.ordinal,
                                reaches ? link.value_or("direct") : "no access");
      if (!reaches) check.status = Verdict::warning;
    }
    if (check.status != Verdict::ok)
      check.text += "; those halos go through the host, so prefer GPUs that share a switch";
    return check;
  }

  void gpu_binding() const {
    const auto gpu = devices_.front()->gpu();
    const std::vector<std::string> uuids = world_.same_machine().gather_all(gpu ? gpu->uuid : "");
    const bool is_shared = gpu && std::ranges::count(uuids, gpu->uuid) > 1;
    each_rank("binding", Verdict::warning,
              is_shared ? "ranks share a GPU and take turns on it; start one rank for each GPU" : "");
    std::string near;
    if (gpu) std::ifstream(fmt::format("/sys/bus/pci/devices/{}/local_cpulist", gpu->bus)) >> near;
    const bool is_far = !near.empty() && !may_run_on(near);
    each_rank("binding", Verdict::warning,
              is_far ? fmt::format("the rank runs far from its GPU; bind it to some of the cores {}", near) : "");
  }

  void libraries() const {
    Check aware{{}, Verdict::absent, "that can be asked only under a launcher"};
    world_.agree([&] {
      if (!world_.has_mpi()) return;
      const auto why_not = why_not_cuda_aware(ask_mpi());
      aware = why_not ? Check{{}, Verdict::absent, *why_not + "; GPUs then use mpi-staged or nccl"}
                      : Check{{}, Verdict::ok, "yes"};
    });
    each_rank("CUDA-aware MPI", aware.status, aware.text);
    for (const ModuleName* module : {&nccl_module, &nvshmem_module})
      part(module->library, module->name, [&] { return library_version(*module); });
    part("HDF5", "hdf5", [] { return hdf5_module(), "loads"; });
    part("TIFF", "tiff", [] { return tiff_module(), "loads"; });
    for (const char* tool : {"ncu", "compute-sanitizer"}) {
      const bool found = is_installed(tool);
      each_rank(tool, found ? Verdict::ok : Verdict::absent,
                found ? "on PATH" : "profile needs it for kernels; put the CUDA toolkit on PATH");
    }
  }

  void meter(const char* subject, const std::vector<Gauge>& gauges, const char* if_none) const {
    const auto silent = std::ranges::find_if(gauges, [](const Gauge& gauge) { return !gauge.joules(); });
    const bool works = !gauges.empty() && silent == gauges.end();
    const std::string why_not = silent == gauges.end() ? if_none : silent->if_silent;
    each_rank(subject, works ? Verdict::ok : Verdict::absent,
              works ? counted(gauges.size(), "counter") + " can be read" : why_not);
  }

  void meters() const {
    std::vector<Gauge> of_gpus;
    for (const GpuIdentity& gpu : visible_gpus()) of_gpus.push_back(gpu_gauge(gpu.bus));
    meter("GPU energy", of_gpus, "there is no GPU to meter");
    meter("CPU energy", cpu_gauges(), "this machine has no RAPL, so joules on CPUs are null");
  }

  void cache() const {
    const auto folder = cache_folder();
    Check check{
        {}, Verdict::warning, "there is no home folder, so every GPU run compiles its kernels; set EXASTEP_CACHE_DIR"};
    try {
      std::error_code reported_below;
      if (folder) std::filesystem::create_directories(*folder, reported_below);
      if (folder) check_writable(*folder / fmt::format("doctor-{}", world_.rank()));
      if (folder) check = {{}, Verdict::ok, folder->string()};
    } catch (const InputError&) {
      check.text = fmt::format("{} cannot be written, so new kernels are compiled in every run; set EXASTEP_CACHE_DIR",
                               folder->string());
    }
    each_rank("cache", check.status, check.text);
  }

  const Communicator& world_;
  const Devices& devices_;
  const Reporter& report_;
};

}  // namespace

void take_inventory(const Communicator& world, const Devices& devices, const Reporter& report) {
  Inventory(world, devices, report).take();
}

}  // namespace exastep::doctor
