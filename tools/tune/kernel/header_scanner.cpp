#include "tools/tune/kernel/header_scanner.hpp"

#include "tools/tune/kernel/kernel_inputs.hpp"
#include "tools/tune/kernel/worker_messages.hpp"

namespace exastep::tune {

std::optional<Paths> HeaderScanner::headers_of(const gpu::Compilation& compilation) {
  constexpr std::size_t most_lists = 256;
  if (const auto found = lists_.find(compilation.text); found != lists_.end()) return found->second;
  if (lists_.size() == most_lists) lists_.clear();
  if (!worker_) worker_.emplace(command_);
  std::optional<Paths> headers;
  try {
    worker_->send({{"task", "list_headers"}, {"compilation", compilation}});
    worker_->receive(timeout_)["files"].get_to(headers);
  } catch (const WorkerLost&) {
    worker_.reset();
  }
  return lists_[compilation.text] = headers;
}

std::optional<std::string> HeaderScanner::digest_of(const Paths& headers) {
  std::string digests;
  for (const std::filesystem::path& header : headers) {
    const std::string digest = digest_of_file(header);
    if (first_digests_.try_emplace(header, digest).first->second != digest) return std::nullopt;
    digests += digest;
  }
  return headers.empty() ? "" : digest_of_bytes(digests);
}

}  // namespace exastep::tune
