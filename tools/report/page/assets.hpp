#pragma once

namespace exastep::report {

struct PageAssets {
  const char* html;
  const char* style;
  const char* script;
  const char* chart_library;
};

/// Defined in a file that cmake/EmbedPage.cmake writes.
PageAssets page_assets();

}  // namespace exastep::report
