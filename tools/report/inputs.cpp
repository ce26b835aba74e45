#include "tools/report/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tools/report/crate/checksum.hpp"
#include "tools/report/privacy.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {
namespace {

/// The file's stem; its path where two stems are the same; and a number where a file is given twice.
std::vector<std::string> default_labels(const std::vector<std::filesystem::path>& files) {
  std::map<std::string, int> stems;
  for (const auto& file : files) ++stems[file.stem().string()];
  std::map<std::string, int> uses;
  std::vector<std::string> labels;
  for (const auto& file : files) {
    const std::string label = stems[file.stem().string()] == 1 ? file.stem().string() : file.string();
    const int use = ++uses[label];
    labels.push_back(use == 1 ? label : fmt::format("{} ({})", label, use));
  }
  return labels;
}

std::vector<std::string> labels_of(const Request& request) {
  if (request.labels.empty()) return default_labels(request.files);
  if (request.labels.size() != request.files.size()) {
    throw InputError(fmt::format("--label: {} for {}; give one for each file, in their order",
                                 counted(request.labels.size(), "label"), counted(request.files.size(), "file")));
  }
  std::set<std::string> seen;
  for (const std::string& label : request.labels) {
    if (label.empty() || !seen.insert(label).second) {
      throw InputError(
          fmt::format("--label '{}': empty or given twice; give each file its own name", printable(label)));
    }
  }
  return request.labels;
}

void give_digest(const std::string& digest, Input& input) {
  if (input.container_digest && digest_digits(*input.container_digest) != digest_digits(digest)) {
    throw InputError(fmt::format("--container-digest {}: {} ran in {}; leave the flag out, or name another label",
                                 printable(digest), printable(input.label), printable(*input.container_digest)));
  }
  input.container_digest = digest;
}

}  // namespace

Inputs read_inputs(const Request& request) {
  const std::vector<std::string> labels = labels_of(request);
  Inputs inputs(labels.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Input& input = inputs[i];
    input.index = i;
    input.label = labels[i];
    input.source = read_source(request.files[i]);
    input.kind = input.is_record() ? input.record()["kind"].text().value_or("unknown") : "log";
    if (request.crate || request.zip) input.sha256 = sha256_of(input.source.text);
    std::string().swap(input.source.text);
    if (input.is_first_hand()) input.container_digest = input.record()["machine"]["container_digest"].text();
    for (Run& run : input.source.runs) {
      for (std::string& key : withhold_private_keys(run)) input.withheld.insert(std::move(key));
    }
  }
  return inputs;
}

std::vector<std::string> assign_digests(const std::vector<std::string>& arguments, Inputs& inputs) {
  std::vector<std::string> unlabelled;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.rfind('=');
    const std::string digest = equals == std::string::npos ? argument : argument.substr(equals + 1);
    if (!digest_digits(digest)) {
      throw InputError(fmt::format("--container-digest {}: not a digest; give [LABEL=][IMAGE@]sha256: and 64 digits",
                                   printable(argument)));
    }
    if (equals == std::string::npos) {
      unlabelled.push_back(digest);
      continue;
    }
    const std::string label = argument.substr(0, equals);
    const auto named =
        std::find_if(inputs.begin(), inputs.end(), [&](const Input& each) { return each.label == label; });
    if (named == inputs.end()) {
      std::vector<std::string> labels;
      for (const Input& input : inputs) labels.push_back(printable(input.label));
      throw InputError(fmt::format("--container-digest: no file has the label '{}'; {}", printable(label),
                                   suggestion(label, labels)));
    }
    give_digest(digest, *named);
  }
  if (unlabelled.size() != 1) return unlabelled;

  bool given = false;
  for (Input& input : inputs) {
    const bool contained = input.is_first_hand() && input.record()["machine"]["container"].text();
    const bool same = digest_digits(input.container_digest.value_or("")) == digest_digits(unlabelled[0]);
    if (inputs.size() > 1 && !same && (!contained || input.container_digest)) continue;
    give_digest(unlabelled[0], input);
    given = true;
  }
  return given ? std::vector<std::string>() : unlabelled;
}

std::optional<std::string> digest_digits(std::string_view digest) {
  constexpr std::string_view lead = "sha256:";
  const std::string last = lower_case(digest.substr(digest.rfind('@') + 1));
  const bool good = last.starts_with(lead) && last.size() == lead.size() + 64 &&
                    last.find_first_not_of("0123456789abcdef", lead.size()) == std::string::npos;
  return good ? std::optional(last.substr(lead.size())) : std::nullopt;
}

}  // namespace exastep::report
