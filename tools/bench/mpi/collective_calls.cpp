#include "tools/bench/mpi/collective_calls.hpp"

namespace exastep::bench {
namespace {

template <class Argument>
auto passed(const Argument& argument) {
  if constexpr (requires { argument.data(); })
    return argument.data();
  else
    return argument;
}

template <auto Blocking, auto Starting, auto... Members>
int call(const Arguments& given, MPI_Request* request) {
  return request == nullptr ? Blocking(passed(given.*Members)...) : Starting(passed(given.*Members)..., request);
}

}  // namespace

const std::vector<CollectiveCall>& collective_calls() {
  constexpr auto send = &Arguments::send;
  constexpr auto receive = &Arguments::receive;
  constexpr auto count = &Arguments::count;
  constexpr auto type = &Arguments::type;
  constexpr auto sum = &Arguments::sum;
  constexpr auto root = &Arguments::root;
  constexpr auto comm = &Arguments::comm;
  constexpr auto counts = &Arguments::counts;
  constexpr auto starts = &Arguments::starts;
  constexpr auto byte_starts = &Arguments::byte_starts;
  constexpr auto addresses = &Arguments::addresses;
  constexpr auto types = &Arguments::types;
  static const std::vector<CollectiveCall> calls{
      {"barrier", Flow::barrier, "Barrier", "Non-blocking Barrier", call<MPI_Barrier, MPI_Ibarrier, comm>},
      {"bcast", Flow::broadcast, "Broadcast", "Non-Blocking Broadcast",
       call<MPI_Bcast, MPI_Ibcast, receive, count, type, root, comm>},
      {"reduce", Flow::reduce, "Reduce", "Non-blocking Reduce",
       call<MPI_Reduce, MPI_Ireduce, send, receive, count, type, sum, root, comm>},
      {"allreduce", Flow::all_reduce, "Allreduce", "Non-blocking Allreduce",
       call<MPI_Allreduce, MPI_Iallreduce, send, receive, count, type, sum, comm>},
      {"reduce_scatter", Flow::reduce_scatter, "Reduce_scatter", "Non-blocking Reduce_scatter",
       call<MPI_Reduce_scatter, MPI_Ireduce_scatter, send, receive, counts, type, sum, comm>},
      {"reduce_scatter_block", Flow::reduce_scatter, "Reduce_scatter_block", "Non-blocking Reduce_scatter_block",
       call<MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, send, receive, count, type, sum, comm>},
      {"gather", Flow::gather, "Gather", "Non-blocking Gather",
       call<MPI_Gather, MPI_Igather, send, count, type, receive, count, type, root, comm>},
      {"gatherv", Flow::gather, "Gatherv", "Non-blocking Gatherv",
       call<MPI_Gatherv, MPI_Igatherv, send, count, type, receive, counts, starts, type, root, comm>},
      {"allgather", Flow::all_gather, "Allgather", "Non-blocking Allgather",
       call<MPI_Allgather, MPI_Iallgather, send, count, type, receive, count, type, comm>},
      {"allgatherv", Flow::all_gather, "Allgatherv", "Non-blocking Allgatherv",
       call<MPI_Allgatherv, MPI_Iallgatherv, send, count, type, receive, counts, starts, type, comm>},
      {"scatter", Flow::scatter, "Scatter", "Non-blocking Scatter",
       call<MPI_Scatter, MPI_Iscatter, send, count, type, receive, count, type, root, comm>},
      {"scatterv", Flow::scatter, "Scatterv", "Non-blocking Scatterv",
       call<MPI_Scatterv, MPI_Iscatterv, send, counts, starts, type, receive, count, type, root, comm>},
      {"alltoall", Flow::all_to_all, "All-to-All Personalized Exchange", "Non-blocking All-to-All",
       call<MPI_Alltoall, MPI_Ialltoall, send, count, type, receive, count, type, comm>},
      {"alltoallv", Flow::all_to_all, "All-to-Allv Personalized Exchange",
       "Non-blocking All-to-Allv Personalized Exchange",
       call<MPI_Alltoallv, MPI_Ialltoallv, send, counts, starts, type, receive, counts, starts, type, comm>},
      {"alltoallw", Flow::all_to_all, "All-to-Allw Personalized Exchange",
       "Non-blocking All-to-Allw Personalized Exchange",
       call<MPI_Alltoallw, MPI_Ialltoallw, send, counts, byte_starts, types, receive, counts, byte_starts, types,
            comm>},
      {"neighbor_allgather", Flow::all_gather, "Neighborhood Allgather", "Non-blocking Neighborhood Allgather",
       call<MPI_Neighbor_allgather, MPI_Ineighbor_allgather, send, count, type, receive, count, type, comm>},
      {"neighbor_allgatherv", Flow::all_gather, "Neighborhood Allgatherv", "Non-blocking Neighborhood Allgatherv",
       call<MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, send, count, type, receive, counts, starts, type, comm>},
      {"neighbor_alltoall", Flow::all_to_all, "Neighborhood Alltoall", "Non-blocking Neighborhood Alltoall",
       call<MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, send, count, type, receive, count, type, comm>},
      {"neighbor_alltoallv", Flow::all_to_all, "Neighborhood All-to-Allv", "Non-blocking Neighborhood Alltoallv",
       call<MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, send, counts, starts, type, receive, counts, starts, type,
            comm>},
      {"neighbor_alltoallw", Flow::all_to_all, "", "Non-blocking Neighborhood Alltoallw",
       call<MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, send, counts, addresses, types, receive, counts, addresses,
            types, comm>},
  };
  return calls;
}

}  // namespace exastep::bench
