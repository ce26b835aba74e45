#include "base/output_file.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "support/scratch.hpp"

namespace exastep::test {
namespace {

namespace fs = std::filesystem;

TEST(OutputFile, AnUnfinishedWriteLeavesTheOldFileAndNothingElse) {
  const Scratch scratch;
  write_file(scratch.path() / "kept", "old");
  OutputFile(scratch.path() / "kept").write("new");
  check_writable(scratch.path() / "other");
  EXPECT_EQ(contents(scratch.path() / "kept"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
}

TEST(OutputFile, WritesThroughALink) {
  const Scratch scratch;
  write_file(scratch.path() / "target", "old");
  fs::create_symlink("target", scratch.path() / "link");
  write_file(scratch.path() / "link", "new");
  EXPECT_TRUE(fs::is_symlink(scratch.path() / "link"));
  EXPECT_EQ(contents(scratch.path() / "target"), "new");
}

TEST(OutputFile, RefusesFoldersAndMissingFolders) {
  const Scratch scratch;
  EXPECT_THROW(check_writable(scratch.path()), InputError);
  EXPECT_THROW(check_writable(scratch.path() / "missing/file"), InputError);
}

}  // namespace
}  // namespace exastep::test
