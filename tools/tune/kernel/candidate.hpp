#pragma once

#include "tools/tune/cuda/module.hpp"
#include "tools/tune/spec.hpp"

namespace exastep::tune {

/// A spec with values for its parameters.
struct Candidate {
  struct Call {
    std::string kernel;
    Geometry geometry;
    std::vector<std::size_t> arguments;
  };

  /// Throws InputError if an expression fails.
  Candidate(const KernelSpec& kernel, const Facts& values, bool is_reference);

  Facts values;
  std::vector<const ElementType*> types;  ///< Of each argument.
  std::vector<Call> calls;
  std::optional<std::string> obstacle;  ///< Why no GPU could launch it.

  /// The error that its narrowest type excuses.
  [[nodiscard]] double tolerance() const;
};

/// The lines that give the parameters to C++.
std::string definitions_of(const Facts& values, const std::set<std::string>& template_parameters);

/// `source` is the text of the spec's kernel file.
gpu::Compilation compilation_of(const KernelSpec& kernel, const std::string& source, const Candidate& candidate,
                                int architecture);

}  // namespace exastep::tune
