#pragma once

#include <filesystem>

#include "app/io/npy.hpp"
#include "base/handle.hpp"
#include "tools/tune/search/search.hpp"

namespace exastep::tune {

/// A digest of the headers that a configuration's result depends on: empty without any, and nothing if they are
/// unknown.
using HeaderDigest = std::function<std::optional<std::string>(const Facts& parameters)>;

/// A file that takes each result at once, and is only ever appended to. Results count for a later run if they have its
/// fingerprint, a digest of what they all depend on, and if their headers are the same.
class Journal {
 public:
  /// Throws InputError if the file is something else, or cannot be written. A `fresh` one recalls nothing.
  Journal(const std::filesystem::path& path, std::string fingerprint, HeaderDigest headers, bool fresh);

  [[nodiscard]] const Result* recall(const Facts& parameters) const;
  /// Stores what `measure` returns.
  Result add(const Facts& parameters, const std::function<Result()>& measure);

 private:
  void append(const std::string& line);

  std::filesystem::path path_;
  std::string fingerprint_;
  HeaderDigest headers_;
  Handle<int, close_descriptor> file_;
  /// By the parameters, and then by the digest of the headers.
  std::map<std::map<std::string, Value>, std::map<std::string, Result>> results_;
};

/// Asks another evaluator only for what the journal lacks.
class JournalingEvaluator final : public Evaluator {
 public:
  /// `suffices` tells whether a stored result answers this run's questions.
  JournalingEvaluator(Evaluator& inner, const Space& space, Journal& journal,
                      std::function<bool(const Result&)> suffices)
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
