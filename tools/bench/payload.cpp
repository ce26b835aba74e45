#include "tools/bench/payload.hpp"

namespace exastep::bench {
namespace {

Pattern pattern_of(const Combining& how, const Payload::Piece& piece) {
  return piece.source ? Pattern::noise(how.type, *piece.source, piece.first, piece.count)
                      : Pattern::result(how, piece.first, piece.count);
}

}  // namespace

Payload Payload::of(Flow flow, const Combining& how, int rank, int root, Index count) {
  const int ranks = how.ranks;
  const bool sends_shares = flow == Flow::reduce_scatter || flow == Flow::scatter || flow == Flow::all_to_all;
  const bool receives_shares = flow == Flow::gather || flow == Flow::all_gather || flow == Flow::all_to_all;
  const bool sends = rank == root || (flow != Flow::broadcast && flow != Flow::scatter);
  Payload payload{flow,  how, rank, count * (sends_shares ? ranks : 1), count * (receives_shares ? ranks : 1),
                  sends, {}};
  if (flow == Flow::barrier || (rank != root && (flow == Flow::reduce || flow == Flow::gather))) return payload;

  const Index first = sends_shares ? rank * count : 0;
  if (combines(flow)) {
    payload.expected.push_back({0, count, std::nullopt, first});
  } else if (receives_shares) {
    for (int source = 0; source < ranks; ++source) payload.expected.push_back({source * count, count, source, first});
  } else {
    payload.expected.push_back({0, count, flow == Flow::ring ? (rank + ranks - 1) % ranks : root, first});
  }
  return payload;
}

void Payload::prime(const Buffer& send, Index send_offset, const Buffer& receive, Index receive_offset) const {
  for (const Piece& piece : expected) {
    receive.fill(receive_offset + piece.offset * how.type.bytes, pattern_of(how, piece).spoiled());
  }
  if (!sends) return;
  send.fill(send_offset,
            combines(flow) ? Pattern::terms(how, rank, 0, send_count) : Pattern::noise(how.type, rank, 0, send_count));
}

Index Payload::count_wrong(const Buffer& receive, Index offset) const {
  Index wrong = 0;
  for (const Piece& piece : expected) {
    wrong += receive.count_wrong(offset + piece.offset * how.type.bytes, pattern_of(how, piece));
  }
  return wrong;
}

}  // namespace exastep::bench
