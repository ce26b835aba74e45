#include "backend/host_device.hpp"

#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>

#include "backend/memory_pool.hpp"
#include "base/threads.hpp"
#include "equation/grid_formula.hpp"

namespace exastep {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The number after the word `key` in a file, or its first word if `key` is empty.
std::optional<Index> number_in(const std::filesystem::path& path, const std::string& key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// Batch systems and containers limit memory through a cgroup or one of its parents.
Index free_in_cgroups(Index kept_bytes) {
  Index least = unlimited;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const bool version_2 = line.starts_with("0::");
    if (!version_2 && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      const auto limit = number_in(root / group / (version_2 ? "memory.max" : "memory.limit_in_bytes"));
      const auto used = number_in(root / group / "memory.stat", version_2 ? "anon" : "total_rss");
      if (limit) least = std::min(least, *limit - std::max<Index>(0, used.value_or(0) - kept_bytes));
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

/// From this size on, memory is spread over the threads, and kept for the next solve: the system takes longer to supply
/// fresh pages than a direct solve takes to use them.
constexpr Index large_bytes = Index{1} << 22;

MemoryPool& host_pool() {
  static MemoryPool& pool = *new MemoryPool();  // A field may be freed after static objects have ended.
  return pool;
}

void unmap(const std::vector<MemoryPool::Entry>& entries) {
  for (const auto& [memory, bytes] : entries) munmap(memory, bytes);
}

void free_pages(std::byte* memory, Index length) {
  static const auto most_kept = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 16);
  // The system may take such pages back whenever it runs short, and counts them as available.
  const bool keeps = length >= large_bytes && madvise(memory, length, MADV_FREE) == 0;
  unmap(host_pool().give(memory, length, keeps ? most_kept : 0));
}

Memory take_pages(Index bytes, bool clears) {
  constexpr Index page = 4096;
  // A load waits for a recent store that has the same place in another page, and longest for one that streams. So
  // arrays start 17 cache lines apart, which keeps up to 16 of them out of each other's way.
  static std::atomic<Index> arrays_taken;
  const Index lead = bytes >= large_bytes ? arrays_taken++ % 16 * 1088 % page : 0;
  const Index length = std::max(bytes + lead, page);
  const auto owned = [=](std::byte* memory, Index mapped_bytes) {
    return Memory(memory + lead, [=](std::byte* /*start*/) { free_pages(memory, mapped_bytes); });
  };
  if (const MemoryPool::Entry used = host_pool().take(length, length / 4); used.memory != nullptr) {
    if (clears) {
#pragma omp parallel
      {
        const Box own = share({{}, {length, 1, 1}}, 0, omp_get_thread_num(), omp_get_num_threads());
        std::memset(used.memory + own.lo[0], 0, own.extent(0));
      }
    }
    return owned(used.memory, static_cast<Index>(used.bytes));
  }
  // What is kept then never adds to the process's peak.
  if (length >= large_bytes) unmap(host_pool().release(length));
  // Pages that are not touched cost nothing, and with a few more, an array can later take the place of one with a halo.
  const Index room = length + (length >= large_bytes ? length / 16 : 0);
  void* mapped = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  madvise(mapped, room, MADV_HUGEPAGE);
  // A page settles on the NUMA node that touches it first, so this spreads the pages over those of all threads.
  auto* memory = static_cast<std::byte*>(mapped);
#pragma omp parallel for schedule(static) if (length >= large_bytes)
  for (Index offset = 0; offset < length; offset += page) memory[offset] = std::byte{0};
  return owned(memory, room);
}

class ClockMarker final : public Marker {
 public:
  void record() override { time_ = std::chrono::steady_clock::now(); }
  [[nodiscard]] bool passed() const override { return true; }
  void wait() const override {}
  [[nodiscard]] double seconds_since(const Marker& earlier) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const ClockMarker&>(earlier).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_;
};

class HostQueue final : public Queue {
 public:
  void copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) override {
    for (const BoxCopy& box : boxes) {
      const Index rows = box.extent[1] * box.extent[2];
#pragma omp parallel for schedule(static) if (rows * box.extent[0] > (Index{1} << 16))
      for (Index row = 0; row < rows; ++row) {
        const Index y = row % box.extent[1];
        const Index z = row / box.extent[1];
        std::memcpy(to + (box.to + y * box.to_stride[1] + z * box.to_stride[2]) * element_bytes,
                    from + (box.from + y * box.from_stride[1] + z * box.from_stride[2]) * element_bytes,
                    box.extent[0] * element_bytes);
      }
    }
  }

  void copy_bytes(std::byte* to, const std::byte* from, Index bytes) override { std::copy_n(from, bytes, to); }
  void follow(Queue& /*other*/) override {}
  std::unique_ptr<Marker> make_marker(bool /*timed*/) override { return std::make_unique<ClockMarker>(); }
  void wait() override {}
  [[nodiscard]] bool idle() const override { return true; }
  Replay capture(const std::function<void()>& queue_work) override { return queue_work; }
  void* select_stream() override { return nullptr; }
};

}  // namespace

Index free_host_bytes() {
  const auto kibibytes = number_in("/proc/meminfo", "MemAvailable:");
  return std::min(kibibytes ? *kibibytes * 1024 : unlimited, free_in_cgroups(static_cast<Index>(host_pool().bytes())));
}

Memory HostDevice::allocate(Index bytes) { return take_pages(bytes, true); }

Memory HostDevice::allocate_uncleared(Index bytes) { return take_pages(bytes, false); }

void HostDevice::store_source(const SweepSetup& setup, const Box& nodes, std::byte* source) {
  const auto store = [&]<class Real>(const Operator<Real>& op) {
    const std::vector<Box> slabs = slabs_of(nodes, Index{1} << 15);
    in_parallel(std::ssize(slabs), [&](Index i) {
      std::vector<double> room(slabs[i].extent(0));
      for_each_row(slabs[i], [&](const Point& at) {
        const ScaledRow row = setup.lines->row(op.sheet, at, room);
        std::transform(
            row.values, row.values + room.size(), reinterpret_cast<Real*>(source) + index_in(op, at.data()),
            [row, factor = op.sheet.factor](double value) { return static_cast<Real>(value * row.times * factor); });
      });
    });
  };
  std::visit(store, setup.op);
}

std::unique_ptr<Queue> HostDevice::make_queue() { return std::make_unique<HostQueue>(); }

}  // namespace exastep
