#include "tools/tune/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tools/results/json_view.hpp"
#include "tools/tune/result_json.hpp"

namespace exastep::tune {
namespace {

constexpr std::string_view schema = "exastep.tuning/1";

std::string line_of(const Json& json) { return compact_text_of(json) + "\n"; }

bool is_heading(const std::string& line) {
  const Json json = Json::parse(line, nullptr, false);
  return json.contains("schema") && json["schema"] == schema;
}

}  // namespace

Journal::Journal(const std::filesystem::path& path, std::string fingerprint, HeaderDigest headers, bool fresh)
    : path_(path), fingerprint_(std::move(fingerprint)), headers_(std::move(headers)) {
  std::ifstream stored(path);
  std::string line;
  const bool is_new = !std::getline(stored, line);
  if (!is_new && !is_heading(line)) {
    throw InputError(
        fmt::format("{}: this is no store of tuning results that this version can add to; name another with --store",
                    path.string()));
  }
  bool ends_line = !stored.eof();
  while (std::getline(stored, line)) {
    ends_line = !stored.eof();
    if (fresh || line.find(fingerprint_) == std::string::npos) continue;
    try {
      const Json json = Json::parse(line);
      const Facts parameters = JsonView(&json.at("parameters")).facts(true);
      const auto result = json.get<Result>();
      if (const auto digest = json.value("headers", Json("")).get<std::optional<std::string>>())
        results_[{parameters.begin(), parameters.end()}][*digest] = result;
    } catch (const Json::exception&) {
      continue;  // A crash cut this line off, so its configuration is measured again.
    }
  }
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    throw InputError(
        fmt::format("{}: cannot write: {}; name another file with --store", path.string(), errno_text(errno)));
  }
  file_ = decltype(file_)(descriptor);
  if (is_new || !ends_line) append(is_new ? line_of({{"schema", schema}}) : "\n");
}

void Journal::append(const std::string& line) {
  // In one call, so that the lines of two runs cannot mix.
  if (write(file_.get(), line.data(), line.size()) == std::ssize(line)) return;
  throw RunError(fmt::format("{}: writing failed: {}; free some space", path_.string(), errno_text(errno)));
}

const Result* Journal::recall(const Facts& parameters) const {
  const auto found = results_.find({parameters.begin(), parameters.end()});
  if (found == results_.end()) return nullptr;
  const std::optional<std::string> digest = headers_(parameters);
  return digest && found->second.contains(*digest) ? &found->second.at(*digest) : nullptr;
}

Result Journal::add(const Facts& parameters, const std::function<Result()>& measure) {
  std::optional<std::string> digest = headers_(parameters);
  Result result = measure();
  if (headers_(parameters) != digest) digest.reset();  // A header was edited meanwhile.
  Json json{{"fingerprint", fingerprint_}, {"headers", digest}, {"ended", utc_now()}, {"parameters", parameters}};
  json.update(result);
  append(line_of(json));
  fdatasync(file_.get());
  if (digest) results_[{parameters.begin(), parameters.end()}][*digest] = result;
  return result;
}

Result JournalingEvaluator::evaluate(std::span<const Config> next) {
  const auto recall = [&](const Config& config) {
    const Result* stored = journal_.recall(space_.values_of(config));
    return stored != nullptr && suffices_(*stored) ? stored : nullptr;
  };
  if (const Result* stored = recall(next.front())) {
    ++recalled_;
    return *stored;
  }
  std::vector<Config> lacking(next.begin(), next.end());
  std::erase_if(lacking, recall);
  return journal_.add(space_.values_of(next.front()), [&] { return inner_.evaluate(lacking); });
}

}  // namespace exastep::tune
