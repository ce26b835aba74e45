#include "transport/transport.hpp"

namespace exastep {
namespace {

double combined(double one, double other, Reduce how) {
  if (how == Reduce::sum) return one + other;
  return how == Reduce::min ? std::min(one, other) : std::max(one, other);
}

class HostReduction final : public Reduction {
 public:
  HostReduction(Transport& transport, Index count, Reduce how) : transport_(transport), how_(how), totals_(count) {
    for (Device* device : transport.site().devices) {
      terms_.push_back(device->allocate_staging(count * Index{sizeof(double)}));
      std::fill_n(as<double>(terms_.back()), count, 0.0);
      written_.push_back(device->queue(Lane::main).make_marker(false));
    }
  }

  [[nodiscard]] double* terms(int slot) override { return as<double>(terms_[slot]); }

  void begin() override {
    for (const auto& marker : written_) marker->record();
    if (!transport_.site().on_gpu) start();
  }

  std::vector<double> end() override {
    if (transport_.site().on_gpu) start();
    finish_();
    return totals_;
  }

 private:
  void start() {
    for (const auto& marker : written_) transport_.wait(*marker);
    for (int slot = 0; slot < std::ssize(terms_); ++slot) {
      for (std::size_t i = 0; i < totals_.size(); ++i) {
        const double term = std::exchange(terms(slot)[i], 0);
        totals_[i] = slot == 0 ? term : combined(totals_[i], term, how_);
      }
    }
    finish_ = transport_.site().group.begin_reduce_all(totals_, how_);
  }

  Transport& transport_;
  Reduce how_;
  std::vector<Memory> terms_;
  std::vector<std::unique_ptr<Marker>> written_;
  std::vector<double> totals_;
  std::function<void()> finish_;
};

}  // namespace

Site::Site(Communicator ranks, const Devices& own) : group(std::move(ranks)), on_gpu(own.front()->gpu().has_value()) {
  for (const auto& device : own) devices.push_back(device.get());
}

std::unique_ptr<Reduction> Transport::make_reduction(Index count, Reduce how) {
  return std::make_unique<HostReduction>(*this, count, how);
}

Index largest_buffer(const Communicator& group, const std::vector<BufferPlan>& plans) {
  Index largest = message_alignment;
  for (const BufferPlan& plan : plans) largest = std::max({largest, plan.in_bytes, plan.out_bytes});
  return group.reduced(largest, Reduce::max);
}

}  // namespace exastep
