#include "backend/items/items.hpp"

namespace exastep {

// NOLINTNEXTLINE(misc-no-recursion): each call has a 32nd of the numbers
Index exclusive_scan(const DeviceVector<Index>& numbers) {
  Device& device = numbers.device();
  const DeviceVector<Index> totals(device, std::max<Index>(1, divide_up(numbers.size(), ScanChunks::chunk)));
  for_each_item(device, ScanChunks{numbers.data(), numbers.size(), totals.data()}, totals.size());
  if (totals.size() == 1) return totals.download().front();
  const Index total = exclusive_scan(totals);
  for_each_item(device, AddChunkStarts{numbers.data(), totals.data()}, numbers.size());
  device.queue(Lane::main).wait();  // The totals end here.
  return total;
}

}  // namespace exastep
