#include "comm/communicator.hpp"

#include "base/error.hpp"
#include "comm/mpi_call.hpp"

namespace exastep {
namespace {

/// Halo messages use tag 0.
constexpr int plain_tag = 1;

template <class Number>
void reduce_in_place(const Communicator& group, std::span<Number> values, MPI_Datatype type, Reduce how) {
  if (group.size() == 1) return;
  MPI_Op operation = MPI_SUM;
  if (how != Reduce::sum) operation = how == Reduce::min ? MPI_MIN : MPI_MAX;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, values.data(), mpi_count(values.size()), type, operation,
                          group.native().handle.get()),
            "MPI_Allreduce");
}

}  // namespace

Communicator::Communicator(std::shared_ptr<NativeCommunicator> native) : native_(std::move(native)) {
  check_mpi(MPI_Comm_set_errhandler(native_->handle.get(), MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  check_mpi(MPI_Comm_rank(native_->handle.get(), &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(native_->handle.get(), &size_), "MPI_Comm_size");
}

Communicator Communicator::same_machine() const {
  if (size_ == 1) return {};
  MPI_Comm local = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(native_->handle.get(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &local),
            "MPI_Comm_split_type");
  return Communicator(std::make_shared<NativeCommunicator>(local));
}

void Communicator::barrier() const {
  if (size_ > 1) check_mpi(MPI_Barrier(native_->handle.get()), "MPI_Barrier");
}

void Communicator::reduce_all(std::span<double> values, Reduce how) const {
  reduce_in_place(*this, values, MPI_DOUBLE, how);
}

void Communicator::reduce_all(std::span<std::int64_t> values, Reduce how) const {
  reduce_in_place(*this, values, MPI_INT64_T, how);
}

std::string Communicator::broadcast(std::string text, int from) const {
  if (size_ == 1) return text;
  std::uint64_t length = text.size();
  check_mpi(MPI_Bcast(&length, 1, MPI_UINT64_T, from, native_->handle.get()), "MPI_Bcast");
  text.resize(length);
  check_mpi(MPI_Bcast(text.data(), mpi_count(length), MPI_CHAR, from, native_->handle.get()), "MPI_Bcast");
  return text;
}

void Communicator::send(std::span<const double> values, int to) const {
  check_mpi(MPI_Send(values.data(), mpi_count(values.size()), MPI_DOUBLE, to, plain_tag, native_->handle.get()),
            "MPI_Send");
}

void Communicator::receive(std::span<double> values, int from) const {
  check_mpi(MPI_Recv(values.data(), mpi_count(values.size()), MPI_DOUBLE, from, plain_tag, native_->handle.get(),
                     MPI_STATUS_IGNORE),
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
