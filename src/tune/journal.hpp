#pragma once

#include <filesystem>

#include "base/handle.hpp"
#include "io/npy.hpp"
#include "tune/search/search.hpp"

namespace exastep::tune {

/// A file that takes each result at once, and is only ever appended to. Results count for a later run if they have its
/// fingerprint: a digest of all that they depend on but the parameters.
class Journal {
 public:
  /// Throws InputError if the file is something else, or cannot be written. A `fresh` one recalls nothing.
  Journal(const std::filesystem::path& path, std::string fingerprint, bool fresh);

  [[nodiscard]] const Result* recall(const Facts& parameters) const;
  void add(const Facts& parameters, const Result& result);

 private:
  void append(const std::string& line);

  std::filesystem::path path_;
  std::string fingerprint_;
  Handle<int, close_descriptor> file_;
  std::map<std::map<std::string, Value>, Result> results_;
};

/// Asks another evaluator only for what the journal lacks.
class Journaled final : public Evaluator {
 public:
  /// `suffices` tells whether a stored result answers this run's questions.
  Journaled(Evaluator& inner, const Space& space, Journal& journal, std::function<bool(const Result&)> suffices)
      : inner_(inner), space_(space), journal_(journal), suffices_(std::move(suffices)) {}

  [[nodiscard]] std::size_t lookahead() const override { return inner_.lookahead(); }
  Result evaluate(std::span<const Config> next) override;

  [[nodiscard]] std::int64_t recalled() const { return recalled_; }

 private:
  Evaluator& inner_;
  const Space& space_;
  Journal& journal_;
  std::function<bool(const Result&)> suffices_;
  std::int64_t recalled_ = 0;
};

}  // namespace exastep::tune
