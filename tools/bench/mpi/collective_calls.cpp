#include "tools/bench/mpi/collective_calls.hpp"

namespace exastep::bench {
namespace {

template <auto Blocking, auto Starting, class... Given>
int call(MPI_Request* request, Given... given) {
  return request == nullptr ? Blocking(given...) : Starting(given..., request);
}

}  // namespace

const std::vector<CollectiveCall>& collective_calls() {
  static const std::vector<CollectiveCall> calls{
      {"barrier", Flow::barrier, "Barrier", "Non-blocking Barrier",
       [](const Arguments& a, MPI_Request* request) { return call<MPI_Barrier, MPI_Ibarrier>(request, a.comm); }},
      {"bcast", Flow::broadcast, "Broadcast", "Non-Blocking Broadcast",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Bcast, MPI_Ibcast>(request, a.receive, a.count, a.type, a.root, a.comm);
       }},
      {"reduce", Flow::reduce, "Reduce", "Non-blocking Reduce",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Reduce, MPI_Ireduce>(request, a.send, a.receive, a.count, a.type, MPI_SUM, a.root, a.comm);
       }},
      {"allreduce", Flow::all_reduce, "Allreduce", "Non-blocking Allreduce",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Allreduce, MPI_Iallreduce>(request, a.send, a.receive, a.count, a.type, MPI_SUM, a.comm);
       }},
      {"reduce_scatter", Flow::reduce_scatter, "Reduce_scatter", "Non-blocking Reduce_scatter",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Reduce_scatter, MPI_Ireduce_scatter>(request, a.send, a.receive, a.counts.data(), a.type,
                                                              MPI_SUM, a.comm);
       }},
      {"reduce_scatter_block", Flow::reduce_scatter, "Reduce_scatter_block", "Non-blocking Reduce_scatter_block",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block>(request, a.send, a.receive, a.count, a.type,
                                                                          MPI_SUM, a.comm);
       }},
      {"gather", Flow::gather, "Gather", "Non-blocking Gather",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Gather, MPI_Igather>(request, a.send, a.count, a.type, a.receive, a.count, a.type, a.root,
                                              a.comm);
       }},
      {"gatherv", Flow::gather, "Gatherv", "Non-blocking Gatherv",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Gatherv, MPI_Igatherv>(request, a.send, a.count, a.type, a.receive, a.counts.data(),
                                                a.starts.data(), a.type, a.root, a.comm);
       }},
      {"allgather", Flow::all_gather, "Allgather", "Non-blocking Allgather",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Allgather, MPI_Iallgather>(request, a.send, a.count, a.type, a.receive, a.count, a.type,
                                                    a.comm);
       }},
      {"allgatherv", Flow::all_gather, "Allgatherv", "Non-blocking Allgatherv",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Allgatherv, MPI_Iallgatherv>(request, a.send, a.count, a.type, a.receive, a.counts.data(),
                                                      a.starts.data(), a.type, a.comm);
       }},
      {"scatter", Flow::scatter, "Scatter", "Non-blocking Scatter",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Scatter, MPI_Iscatter>(request, a.send, a.count, a.type, a.receive, a.count, a.type, a.root,
                                                a.comm);
       }},
      {"scatterv", Flow::scatter, "Scatterv", "Non-blocking Scatterv",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Scatterv, MPI_Iscatterv>(request, a.send, a.counts.data(), a.starts.data(), a.type, a.receive,
                                                  a.count, a.type, a.root, a.comm);
       }},
      {"alltoall", Flow::all_to_all, "All-to-All Personalized Exchange", "Non-blocking All-to-All",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Alltoall, MPI_Ialltoall>(request, a.send, a.count, a.type, a.receive, a.count, a.type, a.comm);
       }},
      {"alltoallv", Flow::all_to_all, "All-to-Allv Personalized Exchange",
       "Non-blocking All-to-Allv Personalized Exchange",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Alltoallv, MPI_Ialltoallv>(request, a.send, a.counts.data(), a.starts.data(), a.type,
                                                    a.receive, a.counts.data(), a.starts.data(), a.type, a.comm);
       }},
      {"alltoallw", Flow::all_to_all, "All-to-Allw Personalized Exchange",
       "Non-blocking All-to-Allw Personalized Exchange",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Alltoallw, MPI_Ialltoallw>(request, a.send, a.counts.data(), a.byte_starts.data(),
                                                    a.types.data(), a.receive, a.counts.data(), a.byte_starts.data(),
                                                    a.types.data(), a.comm);
       }},
      {"neighbor_allgather", Flow::all_gather, "Neighborhood Allgather", "Non-blocking Neighborhood Allgather",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Neighbor_allgather, MPI_Ineighbor_allgather>(request, a.send, a.count, a.type, a.receive,
                                                                      a.count, a.type, a.comm);
       }},
      {"neighbor_allgatherv", Flow::all_gather, "Neighborhood Allgatherv", "Non-blocking Neighborhood Allgatherv",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv>(
             request, a.send, a.count, a.type, a.receive, a.counts.data(), a.starts.data(), a.type, a.comm);
       }},
      {"neighbor_alltoall", Flow::all_to_all, "Neighborhood Alltoall", "Non-blocking Neighborhood Alltoall",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall>(request, a.send, a.count, a.type, a.receive,
                                                                    a.count, a.type, a.comm);
       }},
      {"neighbor_alltoallv", Flow::all_to_all, "Neighborhood All-to-Allv", "Non-blocking Neighborhood Alltoallv",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv>(request, a.send, a.counts.data(), a.starts.data(),
                                                                      a.type, a.receive, a.counts.data(),
                                                                      a.starts.data(), a.type, a.comm);
       }},
      {"neighbor_alltoallw", Flow::all_to_all, "", "Non-blocking Neighborhood Alltoallw",
       [](const Arguments& a, MPI_Request* request) {
         return call<MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw>(
             request, a.send, a.counts.data(), a.addresses.data(), a.types.data(), a.receive, a.counts.data(),
             a.addresses.data(), a.types.data(), a.comm);
       }},
  };
  return calls;
}

}  // namespace exastep::bench
