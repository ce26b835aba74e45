#pragma once

#include "mpi/messages.hpp"
#include "transport/host_link.hpp"

namespace exastep {

/// One persistent message each way on each route.
class MessageLink : public HostLink {
 public:
  MessageLink(const Site& site, const std::vector<Mailbox>& mailboxes)
      : HostLink(site, mailboxes), messages_(site.group) {}

 protected:
  /// Comes after the stages are added, if there are any.
  void add_messages();

 private:
  void start() final { messages_.start(); }
  void finish() final { messages_.wait(); }

  MessageSet messages_;
};

}  // namespace exastep
