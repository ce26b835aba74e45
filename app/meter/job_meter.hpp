#pragma once

#include "app/meter/meter.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// The energy of a job's GPUs, or of its machines' CPU packages if it uses no GPU. GPUs are given by PCI address.
class JobMeter {
 public:
  /// Collective. `gpus` are those that this rank may use.
  JobMeter(Communicator group, const std::vector<std::string>& gpus, Meter::Watch watch = Meter::Watch::energy);

  [[nodiscard]] Meter& meter() { return meter_; }

  /// Collective. Counts the GPUs that any rank `used`, each once.
  JobEnergy finish(const std::vector<std::string>& used);

 private:
  Communicator group_;
  bool leads_machine_;
  Meter meter_;
};

}  // namespace exastep
