#include "mpi/communicator.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/watchdog.hpp"
#include "mpi/mpi_call.hpp"

namespace exastep {
namespace {

/// Halo messages use tag 0.
constexpr int plain_tag = 1;

MPI_Op operation_of(Reduce how) {
  if (how == Reduce::sum) return MPI_SUM;
  return how == Reduce::min ? MPI_MIN : MPI_MAX;
}

template <class Number>
void reduce_in_place(const Communicator& group, std::span<Number> values, MPI_Datatype type, Reduce how) {
  if (group.size() == 1) return;
  const Waiting waiting("a reduction");
  check_mpi(
      MPI_Allreduce(MPI_IN_PLACE, values.data(), mpi_count(values.size()), type, operation_of(how), comm_of(group)),
      "MPI_Allreduce");
}

}  // namespace

Communicator::Communicator(std::shared_ptr<NativeCommunicator> native) : native_(std::move(native)) {
  check_mpi(MPI_Comm_set_errhandler(comm_of(*this), MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  check_mpi(MPI_Comm_rank(comm_of(*this), &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(comm_of(*this), &size_), "MPI_Comm_size");
}

Communicator Communicator::same_machine() const {
  if (size_ == 1) return {};
  const Waiting waiting("MPI_Comm_split_type");
  MPI_Comm local = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(comm_of(*this), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &local),
            "MPI_Comm_split_type");
  return Communicator(std::make_shared<NativeCommunicator>(local));
}

Communicator Communicator::split(int colour) const {
  if (size_ == 1) return *this;
  const Waiting waiting("MPI_Comm_split");
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(comm_of(*this), colour, rank_, &part), "MPI_Comm_split");
  return Communicator(std::make_shared<NativeCommunicator>(part));
}

void Communicator::barrier() const {
  const Waiting waiting("a barrier");
  if (size_ > 1) check_mpi(MPI_Barrier(comm_of(*this)), "MPI_Barrier");
}

void Communicator::reduce_all(std::span<double> values, Reduce how) const {
  reduce_in_place(*this, values, MPI_DOUBLE, how);
}

void Communicator::reduce_all(std::span<std::int64_t> values, Reduce how) const {
  reduce_in_place(*this, values, MPI_INT64_T, how);
}

std::function<void()> Communicator::begin_reduce_all(std::span<double> values, Reduce how) const {
  if (size_ == 1) return [] {};
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, values.data(), mpi_count(values.size()), MPI_DOUBLE, operation_of(how),
                           comm_of(*this), &request),
            "MPI_Iallreduce");
  return [request]() mutable {
    const Waiting waiting("a reduction");
    check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
  };
}

std::string Communicator::broadcast(std::string text, int from) const {
  std::uint64_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)), from);
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)), from);
  return text;
}

void Communicator::broadcast(std::span<std::byte> bytes, int from) const {
  if (size_ == 1) return;
  const Waiting waiting("a broadcast");
  check_mpi(MPI_Bcast(bytes.data(), mpi_count(bytes.size()), MPI_BYTE, from, comm_of(*this)), "MPI_Bcast");
}

std::vector<std::string> Communicator::gather_all(const std::string& text) const {
  if (size_ == 1) return {text};
  const Waiting waiting("a gather");
  const int length = mpi_count(text.size());
  std::vector<int> lengths(size_);
  check_mpi(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm_of(*this)), "MPI_Allgather");
  std::string all(mpi_count(std::accumulate(lengths.begin(), lengths.end(), std::size_t{0})), '\0');
  std::vector<int> starts(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  check_mpi(MPI_Allgatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR,
                           comm_of(*this)),
            "MPI_Allgatherv");
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = all.substr(starts[rank], lengths[rank]);
  return texts;
}

std::vector<std::byte> Communicator::all_to_all_bytes(const std::vector<std::span<const std::byte>>& messages) const {
  std::vector<std::byte> out;
  std::vector<int> out_lengths;
  std::vector<int> out_starts;
  for (const auto& message : messages) {
    out_starts.push_back(mpi_count(out.size()));
    out_lengths.push_back(mpi_count(message.size()));
    out.insert(out.end(), message.begin(), message.end());
  }
  if (size_ == 1) return out;
  const Waiting waiting("an exchange between all ranks");
  std::vector<int> lengths(size_);
  check_mpi(MPI_Alltoall(out_lengths.data(), 1, MPI_INT, lengths.data(), 1, MPI_INT, comm_of(*this)), "MPI_Alltoall");
  std::vector<std::byte> in(mpi_count(std::accumulate(lengths.begin(), lengths.end(), std::size_t{0})));
  std::vector<int> starts(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  check_mpi(MPI_Alltoallv(out.data(), out_lengths.data(), out_starts.data(), MPI_BYTE, in.data(), lengths.data(),
                          starts.data(), MPI_BYTE, comm_of(*this)),
            "MPI_Alltoallv");
  return in;
}

std::optional<std::string> Communicator::first_of(const std::optional<std::string>& text) const {
  const auto first = static_cast<int>(reduced<std::int64_t>(text ? rank_ : size_, Reduce::min));
  return first == size_ ? std::nullopt : std::optional(broadcast(text.value_or(""), first));
}

void Communicator::send(std::span<const double> values, int to) const {
  const Waiting waiting("MPI_Send");
  check_mpi(MPI_Send(values.data(), mpi_count(values.size()), MPI_DOUBLE, to, plain_tag, comm_of(*this)), "MPI_Send");
}

void Communicator::receive(std::span<double> values, int from) const {
  const Waiting waiting("MPI_Recv");
  check_mpi(
      MPI_Recv(values.data(), mpi_count(values.size()), MPI_DOUBLE, from, plain_tag, comm_of(*this), MPI_STATUS_IGNORE),
      "MPI_Recv");
}

void Communicator::agree(const std::function<void()>& work) const {
  std::optional<Error> failure;
  try {
    work();
  } catch (const std::exception& thrown) {
    failure = as_error(thrown);
  }
  const auto first = static_cast<int>(reduced<std::int64_t>(failure ? rank_ : size_, Reduce::min));
  if (first == size_) return;
  const auto status = reduced<std::int64_t>(rank_ == first ? static_cast<int>(failure->status()) : 0, Reduce::max);
  throw Error(static_cast<Status>(status), broadcast(failure ? failure->what() : "", first));
}

void Communicator::on_root(const std::function<void()>& work) const {
  agree([&] {
    if (is_root()) work();
  });
}

}  // namespace exastep
