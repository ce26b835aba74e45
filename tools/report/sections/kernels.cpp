#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tools/report/sections/sections.hpp"
#include "tools/report/words.hpp"
#include "tools/results/profile_text.hpp"

namespace exastep::report {
namespace {

std::string cell(const Node& node, const char* key) { return cell_text(node[key].value()); }

std::string time_cell(const Node& nanoseconds) {
  return nanoseconds.number() ? profile::nanoseconds_text(*nanoseconds.number()) : "";
}

std::string short_name(const Node& kernel) { return printable(kernel["name"].text().value_or("unnamed"), 80); }

/// One for each set of like launches, with the most time first.
std::vector<Node> representatives(std::vector<Node> kernels) {
  // A trace's kernels have no figures of ncu's.
  std::erase_if(kernels, [](const Node& kernel) { return kernel["stands_for"].number().value_or(0) < 1; });
  std::ranges::stable_sort(kernels, std::greater(), [](const Node& kernel) {
    return kernel["duration_ns"].number().value_or(0) * *kernel["stands_for"].number();
  });
  return kernels;
}

/// The file or rank is named only where a record has several.
std::string run_of(const Input& input, const std::vector<std::string>& sources, const Node& kernel) {
  const double source = kernel["source"].number().value_or(-1);
  if (sources.size() < 2 || source < 0 || source >= static_cast<double>(sources.size())) return input.label;
  return input.label + ", " + std::filesystem::path(sources[static_cast<std::size_t>(source)]).filename().string();
}

/// Kernels of one precision on one GPU share their roofs.
void add_rooflines(const std::string& label, const std::vector<Node>& kernels, Section& section) {
  std::map<std::string, std::vector<Node>> groups;
  for (const Node& kernel : kernels) {
    const Node place = kernel["roofline"];
    const auto keys = {"flop_per_byte", "gflop_s", "peak_gflop_s", "peak_dram_gb_s"};
    if (std::ranges::all_of(keys, [&](const char* key) { return place[key].number() > 0; })) {
      groups[cell(place, "arithmetic")].push_back(kernel);
    }
  }
  for (const auto& [arithmetic, members] : groups) {
    Plot plot{{"Arithmetic intensity", "FLOP/byte of DRAM", Axis::Scale::log},
              {"Arithmetic", "GFLOP/s", Axis::Scale::log}};
    double peak = 0;
    double bandwidth = 0;
    std::vector<double> intensities;
    for (const Node& kernel : members) {
      if (plot.series.size() + 1 == most_series) break;
      const auto number = [&](const char* key) { return *kernel["roofline"][key].number(); };
      peak = std::max(peak, number("peak_gflop_s"));
      bandwidth = std::max(bandwidth, number("peak_dram_gb_s"));
      intensities.push_back(number("flop_per_byte"));
      const std::string name = short_name(kernel);
      plot.series.push_back({.name = printable(name.substr(0, name.find('(', 1)), 40),
                             .style = plot.series.size() + 1,
                             .points = {{number("flop_per_byte"), number("gflop_s")}},
                             .joined = false});
    }
    const double ridge = peak / bandwidth;
    const double left = std::min(std::ranges::min(intensities), ridge) / 4;
    const double right = std::max(std::ranges::max(intensities), ridge) * 4;
    plot.series.insert(plot.series.begin(),
                       {"roof", 0, true, {{left, left * bandwidth}, {ridge, peak}, {right, peak}}});
    std::vector<std::string> notes{
        fmt::format("The roofs are {} GB/s and {} GFLOP/s.", number_text(bandwidth), number_text(peak))};
    if (members.size() > intensities.size())
      notes.push_back(fmt::format("These are the {} with most time.", intensities.size()));
    section.add({fmt::format("profile, {}: roofline, {}", label, arithmetic), std::move(plot), notes});
  }
}

struct Listings {
  Listing kernels{"Kernels",
                  {"Run", "Kernel", "Launches", "Duration", "SM %", "DRAM %", "Occupancy %", "First finding"}};
  Listing findings{"Findings", {"Run", "Kernel", "Rule", "Could save", "Cause", "Try"}};
  Listing changes{"Changes", {"Run", "Kernel", "Before", "After", "Speed-up", "Gone", "New"}};
  Listing lesson{"Reduction lesson", {"Run", "Step", "Change", "ms", "GB/s", "% of peak", "Joules", "Sum"}};
  Listing gpus{"Where the code runs", {"Run", "Targets", "GPU", "Runs"}};
  Listing code{"Compiled kernels", {"Run", "Kernel", "Target", "Registers", "Spill instructions", "Stack bytes"}, true};
};

void add_kernels(const Input& input, std::size_t index, Listings& listings, Section& section, Document& document) {
  constexpr std::size_t most_on_top = 5;
  const std::vector<Node> kernels = representatives(input.record()["kernels"].items());
  const std::vector<std::string> sources = input.record()["sources"].texts();
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Node& kernel = kernels[i];
    const std::string run = run_of(input, sources, kernel);
    const std::vector<Node> findings = kernel["findings"].items();
    const Node figures = kernel["figures"];
    listings.kernels.add({{run, short_name(kernel), cell(kernel, "stands_for"), time_cell(kernel["duration_ns"]),
                           cell(figures, "sm_pct"), cell(figures, "dram_pct"), cell(figures, "achieved_occupancy_pct"),
                           findings.empty() ? "" : cell(findings[0], "rule")}});
    for (const Node& each : findings) {
      listings.findings.add({{run, short_name(kernel), cell(each, "rule"),
                              each["saving_ns"].number() > 0 ? time_cell(each["saving_ns"]) : "", cell(each, "cause"),
                              cell(each, "advice")}});
    }
    if (i >= most_on_top || findings.empty()) continue;
    document.findings.push_back({kernel["at_limit"].is(true) ? Finding::Level::note : Finding::Level::warning,
                                 cell(findings[0], "rule"), index, short_name(kernel) + ", " + run,
                                 cell(findings[0], "cause") + " " + cell(findings[0], "advice"),
                                 findings[0]["evidence"].facts()});
  }
  add_rooflines(input.label, kernels, section);
}

void add_changes(const Input& input, Listing& listing) {
  const std::vector<Node> kernels = input.record()["kernels"].items();
  const auto kernel_at = [&](const Node& place) {
    const double index = place.number().value_or(-1);
    return index >= 0 && index < static_cast<double>(kernels.size()) ? kernels[static_cast<std::size_t>(index)]
                                                                     : Node();
  };
  for (const Node& change : input.record()["changes"].items()) {
    const Node before = kernel_at(change["before"]);
    const Node after = kernel_at(change["after"]);
    listing.add({{input.label, short_name(after["name"].text() ? after : before), time_cell(before["duration_ns"]),
                  time_cell(after["duration_ns"]), cell(change, "speedup"), listed(change["gone"].texts(), 20),
                  listed(change["new"].texts(), 20)}});
  }
}

void add_lesson(const Input& input, std::size_t index, Listing& listing, Document& document) {
  for (const Node& step : input.record()["lesson"]["steps"].items()) {
    const bool wrong = step["verified"].is(false);
    const std::optional<double> seconds = step["seconds"].number();
    std::string sum = wrong ? "WRONG" : "exact";
    if (!wrong && !step["verified"].is(true)) sum = "skipped: " + cell(step, "obstacle");
    listing.add({{input.label, cell(step, "name"), cell(step, "change"), seconds ? number_text(*seconds * 1e3) : "",
                  cell(step, "bandwidth_gb_s"), cell(step, "peak_pct"), cell(step, "joules"), sum},
                 wrong});
    if (!wrong) continue;
    document.findings.push_back({Finding::Level::failure, "failed-validation", index, "lesson, " + input.label,
                                 cell(step, "name") + " gave a wrong sum"});
  }
}

void add_binary(const Input& input, Listings& listings) {
  const Node binary = input.record()["binary"];
  const std::string targets = listed(binary["targets"].texts(), 20);
  for (const Node& gpu : binary["gpus"].items()) {
    listings.gpus.add({{input.label, targets, cell(gpu, "architecture"), cell(gpu, "runs")}});
  }
  for (const Node& kernel : binary["kernels"].items()) {
    listings.code.add({{input.label, short_name(kernel), cell(kernel, "target"), cell(kernel, "registers"),
                        cell(kernel, "spill_instructions"), cell(kernel, "stack_bytes")}});
  }
}

}  // namespace

const char* kernels_keys() {
  return "sources warnings kernels name source grid block duration_ns stands_for at_limit unjudged "
         // Figures and the roofline.
         "figures sm_pct dram_pct l2_pct l1_pct dram_bytes instructions working_lanes achieved_occupancy_pct registers "
         "waves roofline arithmetic flop_per_byte gflop_s peak_gflop_s peak_dram_gb_s estimated "
         // Findings and their evidence.
         "findings rule saving_ns cause advice evidence memory_pct limited_by stall stall_pct "
         "busiest_l2_atomic_unit_pct "
         "mean_l2_atomic_unit_pct cycles_per_instruction l2_imbalance_pct wavefronts_per_atomic atomic_wavefronts_pct "
         "active_lanes wasted_sectors_pct sectors_per_load sectors_per_store excess_wavefronts shared_wavefronts "
         "shared_busy_pct local_requests local_instructions_pct local_sectors_pct theoretical_occupancy_pct blocks "
         "multiprocessors empty_warp_slots_pct bytes_per_thread memory_stall_pct barrier_stall_pct block_threads "
         "changes before after speedup gone new "
         "binary modules targets gpus architecture runs native_modules jit_modules missing_modules target shared_bytes "
         "stack_bytes spill_instructions "
         "lesson length checked_lengths best_of_cub_pct steps change obstacle verified seconds bandwidth_gb_s peak_pct "
         "joules joules_uncertainty";
}

Section kernels_section(const Inputs& inputs, Document& document) {
  Section section{"Kernels"};
  Listings listings;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // The kernels of a trace are in the timeline's section.
    if (inputs[i].kind != "profile" || inputs[i].record()["judged_ns"].number()) continue;
    add_kernels(inputs[i], i, listings, section, document);
    add_changes(inputs[i], listings.changes);
    add_lesson(inputs[i], i, listings.lesson, document);
    add_binary(inputs[i], listings);
  }
  section.listings = {listings.kernels, listings.findings, listings.changes,
                      listings.lesson,  listings.gpus,     listings.code};
  return section;
}

}  // namespace exastep::report
