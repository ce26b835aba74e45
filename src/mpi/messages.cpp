#include "mpi/messages.hpp"

#include <algorithm>

#include "base/watchdog.hpp"
#include "mpi/mpi_call.hpp"

namespace exastep {
namespace {

template <class Byte, class Create>
void add_pieces(std::span<Byte> bytes, int peer, const Communicator& group, Create create,
                std::vector<MPI_Request>& requests) {
  for (std::size_t first = 0; first < bytes.size(); first += longest_message) {
    MPI_Request request = MPI_REQUEST_NULL;
    const int length = mpi_count(std::min(longest_message, bytes.size() - first));
    check_mpi(create(bytes.data() + first, length, MPI_BYTE, peer, 0, comm_of(group), &request),
              "creating an MPI request");
    requests.push_back(request);
  }
}

}  // namespace

struct MessageSet::Requests {
  std::vector<MPI_Request> all;
};

MessageSet::MessageSet(Communicator group) : group_(std::move(group)), requests_(std::make_unique<Requests>()) {}

MessageSet::~MessageSet() {
  for (MPI_Request& request : requests_->all) MPI_Request_free(&request);
}

void MessageSet::add_send(std::span<const std::byte> bytes, int to) {
  add_pieces(bytes, to, group_, MPI_Send_init, requests_->all);
}

void MessageSet::add_receive(std::span<std::byte> bytes, int from) {
  add_pieces(bytes, from, group_, MPI_Recv_init, requests_->all);
}

void MessageSet::start() {
  const Waiting waiting("the halo exchange");
  // MPI_Startall may start them in any order, and messages match in the order that they start.
  for (MPI_Request& request : requests_->all) check_mpi(MPI_Start(&request), "MPI_Start");
}

void MessageSet::wait() {
  const Waiting waiting("the halo exchange");
  for (MPI_Request& request : requests_->all) check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
}

}  // namespace exastep
