# Writes OUTPUT, a C++ file that defines page_assets() with the files of FOLDER and the library CHART_JS.
set(entries "")
foreach(path IN ITEMS "${FOLDER}/page.html" "${FOLDER}/page.css" "${FOLDER}/page.js" "${CHART_JS}")
  file(READ "${path}" text)
  # A browser's tools would look for the source map.
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" text "${text}")
  string(APPEND entries "      R\"exastep(${text})exastep\",\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"tools/report/page/assets.hpp\"

#pragma GCC diagnostic ignored \"-Woverlength-strings\"

exastep::report::PageAssets exastep::report::page_assets() {
  return {
${entries}  };
}
")
