#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace exastep {

struct NativeCommunicator;

enum class Reduce { sum, min, max };

/// A group of ranks. Copies share the group. Every call but the accessors, `send` and `receive` is collective.
class Communicator {
 public:
  /// This process alone, which needs no MPI.
  Communicator() = default;
  explicit Communicator(std::shared_ptr<NativeCommunicator> native);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  [[nodiscard]] bool has_mpi() const { return native_ != nullptr; }
  [[nodiscard]] const NativeCommunicator& native() const { return *native_; }

  /// The ranks that share this one's memory.
  [[nodiscard]] Communicator same_machine() const;

  /// The ranks that give the same `colour`, which is not negative, in their order.
  [[nodiscard]] Communicator split(int colour) const;

  void barrier() const;
  void reduce_all(std::span<double> values, Reduce how) const;
  void reduce_all(std::span<std::int64_t> values, Reduce how) const;

  /// Returns what must be called, once, before `values` are touched again.
  [[nodiscard]] std::function<void()> begin_reduce_all(std::span<double> values, Reduce how) const;

  template <class Number>
  [[nodiscard]] Number reduced(Number value, Reduce how) const {
    reduce_all(std::span(&value, 1), how);
    return value;
  }

  [[nodiscard]] bool any(bool condition) const { return reduced<std::int64_t>(condition ? 1 : 0, Reduce::max) != 0; }

  /// Every rank gets the text of rank `from`.
  [[nodiscard]] std::string broadcast(std::string text, int from = 0) const;

  void broadcast(std::span<std::byte> bytes, int from) const;

  /// Every rank gets the text of each.
  [[nodiscard]] std::vector<std::string> gather_all(const std::string& text) const;

  /// `messages` has one entry for each rank. Returns what all sent to this one, in the order of the ranks.
  template <class Plain>
  [[nodiscard]] std::vector<Plain> all_to_all(const std::vector<std::vector<Plain>>& messages) const {
    std::vector<std::span<const std::byte>> bytes;
    bytes.reserve(messages.size());
    for (const std::vector<Plain>& message : messages) bytes.push_back(std::as_bytes(std::span(message)));
    const std::vector<std::byte> received = all_to_all_bytes(bytes);
    std::vector<Plain> values(received.size() / sizeof(Plain));
    std::copy(received.begin(), received.end(), std::as_writable_bytes(std::span(values)).begin());
    return values;
  }
  /// Every rank gets the text of the lowest rank that has one.
  [[nodiscard]] std::optional<std::string> first_of(const std::optional<std::string>& text) const;

  void send(std::span<const double> values, int to) const;
  void receive(std::span<double> values, int from) const;

  /// Runs work that may fail on some ranks only, and makes no collective call. If it fails anywhere, all ranks throw
  /// the Error of the lowest rank that failed.
  void agree(const std::function<void()>& work) const;

  /// `agree` on work that only rank 0 does.
  void on_root(const std::function<void()>& work) const;

 private:
  [[nodiscard]] std::vector<std::byte> all_to_all_bytes(const std::vector<std::span<const std::byte>>& messages) const;

  std::shared_ptr<NativeCommunicator> native_;
  int rank_ = 0;
  int size_ = 1;
};

/// Whether MPI has started, and not yet ended.
bool mpi_is_running();

/// Collective. A copy of a communicator of another language's binding, whose MPI describes itself as `mpi_version`.
/// Throws InputError if that is not the MPI that exastep was built with.
Communicator adopt_foreign(int fortran_handle, const std::string& mpi_version);

}  // namespace exastep
