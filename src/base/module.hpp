#pragma once

#include <string>

namespace exastep {

/// A part of exastep that is loaded on demand, so that one build runs with and without a vendor's library, and the
/// solver without the instruments.
struct ModuleName {
  const char* name;     ///< The file is libexastep_NAME.so, and an entry point exastep_NAME_ENTRY.
  const char* library;  ///< As users know it.
  const char* how_to_build;
};

/// Modules lie beside the private library, libexastep_core.so.
bool is_built(const char* name);

/// Throws RunError, with the remedy, if the module was not built or its library is missing. A module stays loaded,
/// since its objects and exceptions may live until exit.
const void* load_module(const ModuleName& module, const char* entry_name = "module");

}  // namespace exastep
