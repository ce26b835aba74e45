#pragma once

#include <filesystem>
#include <map>

#include "backend/gpu/cuda/compilation.hpp"
#include "tools/tune/kernel/worker.hpp"

namespace exastep::tune {

using Paths = std::vector<std::filesystem::path>;

/// Asks the compiler which headers it reads. A macro may name one, so each configuration has its own.
class HeaderScanner {
 public:
  HeaderScanner(std::vector<std::string> command, double timeout) : command_(std::move(command)), timeout_(timeout) {}

  /// In the order of reading. Nothing if the compiler does not tell. All compilations must have the same options.
  std::optional<Paths> headers_of(const gpu::Compilation& compilation);

  /// Of their contents. Nothing if one has changed since it was first seen: a candidate may have got either text.
  std::optional<std::string> digest_of(const Paths& headers);

 private:
  std::vector<std::string> command_;
  double timeout_;
  std::optional<Worker> worker_;
  std::map<std::string, std::optional<Paths>> lists_;  ///< By the compilation's text.
  std::map<std::filesystem::path, std::string> first_digests_;
};

}  // namespace exastep::tune
