# Writes OUTPUT, a C++ file that defines kernel_files() with the text of FILES, which are relative to ROOT.
set(entries "")
foreach(name IN LISTS FILES)
  file(READ "${ROOT}/${name}" text)
  string(APPEND entries "      {\"${name}\", R\"exastep(${text})exastep\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"backend/gpu/programs.hpp\"

const std::map<std::string, std::string>& exastep::cuda::kernel_files() {
  static const std::map<std::string, std::string> files{
${entries}  };
  return files;
}
")
