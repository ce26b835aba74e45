#pragma once

#include "tools/plan/evidence.hpp"
#include "tools/plan/tiling.hpp"

namespace exastep::plan {

/// One exchange, for the device that takes longest.
struct ExchangeCost {
  double seconds = 0;
  double hideable = 0;  ///< The part of that beside which the interior can be swept.
};

/// The machines that a plan is for, and the time that their messages take.
class Cluster {
 public:
  /// Takes the transports that were measured, or only the one named. Throws InputError if that leaves none.
  Cluster(const Evidence& evidence, bool on_gpu, Index devices_a_node, Index ports_a_node,
          const std::optional<std::string>& only_transport, std::vector<std::string>& assumptions,
          std::vector<std::string>& warnings);

  [[nodiscard]] Index devices_a_node() const { return devices_a_node_; }

  /// Those whose links were measured for so many devices, or all if that holds for none.
  [[nodiscard]] std::vector<std::string> transports_for(Index devices) const;

  [[nodiscard]] ExchangeCost exchange(const std::string& transport, const std::vector<Messages>& messages,
                                      int node_bytes) const;

  /// One message between devices that lie so far apart in their numbers.
  [[nodiscard]] double message_seconds(const std::string& transport, Index distance, double bytes) const;

  /// A sum of a few numbers over all devices.
  [[nodiscard]] double reduction_seconds(const std::string& transport, Index devices) const;

 private:
  struct Route {
    Fabric fabric;
    bool is_staged = false;  ///< Measured between host buffers, and used between GPUs.

    /// One that was not measured is taken to be like the other.
    [[nodiscard]] const Link& link(bool between) const {
      return (between && !fabric.between.empty()) || fabric.within.empty() ? fabric.between : fabric.within;
    }
  };

  void describe(std::vector<std::string>& assumptions, std::vector<std::string>& warnings) const;

  bool on_gpu_;
  Index devices_a_node_;
  Index ports_a_node_;
  std::map<std::string, Route> routes_;  ///< By transport.
  std::vector<ReductionSample> reductions_;
};

}  // namespace exastep::plan
