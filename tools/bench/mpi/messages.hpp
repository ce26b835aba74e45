#pragma once

#include "tools/bench/catalogue.hpp"

namespace exastep::bench {

/// Sends and receives between ranks of a group, as one rank sees them.
struct Messages {
  enum class Kind {
    ping_pong,  ///< One message there and back.
    stream,     ///< A window of messages to or from each peer, and an acknowledgement.
    both_ways   ///< A window in each direction at once.
  };

  Kind kind = Kind::ping_pong;
  bool is_sender = false;  ///< Of the first message.
  std::vector<int> peers;  ///< None if the rank is idle.
  Device* gpu = nullptr;
  bool persistent = false;
  bool buffer_for_each_message = false;
  int own_threads = 1;
  int peer_threads = 1;
};

/// Collective. Senders are timed, and the bandwidth is that of all links together.
std::unique_ptr<Trial> make_messages_trial(const Communicator& group, const Messages& messages, const Case& step);

}  // namespace exastep::bench
