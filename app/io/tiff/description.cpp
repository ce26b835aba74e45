#include "app/io/tiff/description.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "app/io/tiff/ome_xml.hpp"

namespace exastep {
namespace {

namespace fs = std::filesystem;

std::string text_in(const Properties& properties, const std::string& key, const std::string& otherwise = "") {
  const auto found = properties.find(key);
  return found == properties.end() ? otherwise : found->second;
}

std::optional<double> number_in(const Properties& properties, const std::string& key) {
  const std::string text = text_in(properties, key);
  double value = 0;
  const bool is_read = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return is_read && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

Index count_in(const Properties& properties, const std::string& key, double otherwise = 1) {
  return static_cast<Index>(std::clamp(number_in(properties, key).value_or(otherwise), 0.0, 1e15));
}

std::optional<double> metres_in(const std::string& unit) {
  // ImageJ writes a letter beyond ASCII as Java's escape for it.
  static const std::map<std::string, double> units{
      {"pm", 1e-12},     {"\u00c5", 1e-10}, {"\\u00C5", 1e-10}, {"nm", 1e-9},     {"um", 1e-6},
      {"\u00b5m", 1e-6}, {"\u03bcm", 1e-6}, {"\\u00B5m", 1e-6}, {"micron", 1e-6}, {"microns", 1e-6},
      {"mm", 1e-3},      {"cm", 1e-2},      {"dm", 0.1},        {"m", 1},         {"meter", 1},
      {"km", 1e3},       {"in", 0.0254},    {"inch", 0.0254},   {"ft", 0.3048}};
  const auto found = units.find(unit);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

/// Nothing for a length of 0, or one in a unit such as "pixel" beside a true one.
std::optional<double> converted(std::optional<double> length, const std::string& from, const std::string& to) {
  if (!length || *length == 0) return std::nullopt;
  if (from == to) return std::abs(*length);
  const std::optional<double> given = metres_in(from);
  const std::optional<double> wanted = metres_in(to);
  return given && wanted ? std::optional(std::abs(*length) * *given / *wanted) : std::nullopt;
}

/// A resolution has about seven digits, so a pixel of 0.3 would come back as 0.30000001.
double pixel_length(double resolution) {
  const double length = 1 / resolution;
  const std::string digits = fmt::format("{:.4g}", length);
  double tidy = length;
  std::from_chars(digits.data(), digits.data() + digits.size(), tidy);
  return std::abs(tidy - length) <= 2e-6 * length ? tidy : length;
}

std::optional<VoxelSize> plain_voxel(const Resolution& resolution) {
  if (!resolution.unit_metres && resolution.x == resolution.y) return std::nullopt;
  return VoxelSize{pixel_length(resolution.x), pixel_length(resolution.y), {}, resolution.unit_metres.value_or(1)};
}

std::optional<VoxelSize> imagej_voxel(const Properties& lines, Resolution resolution) {
  const std::string unit = text_in(lines, "unit");
  const bool has_unit = !unit.empty() && !unit.starts_with("pixel");
  std::optional<double> depth = number_in(lines, "spacing");
  if (!has_unit && !depth) return plain_voxel(resolution);
  // ImageJ leaves out a spacing of 1.
  if (!depth && count_in(lines, "images") > 1) depth = 1;
  // For other programs' sake, it may give the resolution of an image in "um" per centimetre.
  if (unit == "um" && resolution.unit_metres == 1e-2) resolution = {resolution.x / 1e4, resolution.y / 1e4, {}};
  const double x = pixel_length(resolution.x);
  return VoxelSize{x, converted(pixel_length(resolution.y), text_in(lines, "yunit", unit), unit).value_or(x),
                   converted(depth, text_in(lines, "zunit", unit), unit), metres_in(unit).value_or(1), true};
}

Description from_imagej(std::string_view text, const Resolution& resolution, const fs::path& path) {
  Properties lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) {
    if (const std::size_t mark = line.find('='); mark != std::string::npos)
      lines[line.substr(0, mark)] = line.substr(mark + 1);
  }
  // Programs differ in which of the three they call a plain stack's axis. Colours, or an interval, show what it is.
  const std::array counts{count_in(lines, "channels"), count_in(lines, "slices"), count_in(lines, "frames")};
  const bool has_colours = counts[0] > 1 && text_in(lines, "mode").starts_with("co");
  const bool has_times = counts[2] > 1 && lines.contains("finterval");
  if (has_colours || has_times || std::ranges::count_if(counts, [](Index each) { return each > 1; }) > 1) {
    refuse_file(path, fmt::format("it is a hyperstack with channels={}, slices={} and frames={}; save one channel of "
                                  "one frame",
                                  counts[0], counts[1], counts[2]));
  }
  Description found;
  found.imagej_images = count_in(lines, "images");
  found.voxel = imagej_voxel(lines, resolution);
  // Calibration function 0 is a straight line, by which ImageJ also stores signed 16-bit values.
  if (number_in(lines, "cf") == 0.0)
    found.packing = {number_in(lines, "c1").value_or(1), number_in(lines, "c0").value_or(0), {}};
  return found;
}

[[noreturn]] void refuse_axes(const fs::path& path, const std::string& what) {
  refuse_file(path, fmt::format("it holds {}, which are not slices; save one channel at one time, or if they are "
                                "slices, say so: in tifffile, metadata={{'axes': 'ZYX'}}",
                                what));
}

Description from_ome(std::string_view text, const Resolution& resolution, const fs::path& path) {
  const OmeXml xml = parse_ome_xml(text, path);
  Description found;
  found.voxel = plain_voxel(resolution);
  if (xml.pixels.empty()) return found;
  if (xml.pixels.size() > 1) refuse_axes(path, fmt::format("{} separate images", xml.pixels.size()));
  const Properties& pixels = xml.pixels[0];
  if (const Index count = count_in(pixels, "SizeC"); count > 1) refuse_axes(path, fmt::format("{} channels", count));
  if (const Index count = count_in(pixels, "SizeT"); count > 1) refuse_axes(path, fmt::format("{} time points", count));
  found.ome_slices = count_in(pixels, "SizeZ");
  found.has_pages_in_order = std::ranges::all_of(
      xml.tiff_data, [](const Properties& run) { return count_in(run, "IFD", 0) == count_in(run, "FirstZ", 0); });

  const auto unit = [&](char axis) { return text_in(pixels, fmt::format("PhysicalSize{}Unit", axis), "\u00b5m"); };
  const auto length = [&](char axis) {
    return converted(number_in(pixels, fmt::format("PhysicalSize{}", axis)), unit(axis), unit('X'));
  };
  if (const std::optional<double> x = length('X'))
    found.voxel = {*x, length('Y').value_or(*x), length('Z'), metres_in(unit('X')).value_or(1), true};
  return found;
}

/// tifffile notes the shape of the array that it was given, and its axes if it was told them.
void check_tifffile_axes(std::string_view text, const fs::path& path) {
  const nlohmann::json note = nlohmann::json::parse(text, nullptr, false);
  if (!note.contains("shape") || !note["shape"].is_array()) return;
  const std::string axes = note.contains("axes") && note["axes"].is_string() ? note["axes"].get<std::string>() : "";
  std::vector<Index> extents;
  for (std::size_t axis = 0; axis < note["shape"].size(); ++axis) {
    const nlohmann::json& extent = note["shape"][axis];
    if (!extent.is_number_integer() || extent.get<Index>() < 2) continue;
    extents.push_back(extent.get<Index>());
    if (axis < axes.size() && (axes[axis] == 'C' || axes[axis] == 'T'))
      refuse_axes(path, fmt::format("{} {}", extents.back(), axes[axis] == 'C' ? "channels" : "time points"));
  }
  if (extents.size() > 3) {
    refuse_file(path, fmt::format("it holds an array of shape {}, so channels or times beside its slices; save one "
                                  "channel at one time",
                                  shape_text(extents)));
  }
}

}  // namespace

Description read_description(std::string_view text, const Resolution& resolution, const fs::path& path) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (text.starts_with("ImageJ=")) return from_imagej(text, resolution, path);
  if (text.starts_with('<') && (has("<OME") || has(":OME "))) return from_ome(text, resolution, path);
  if (text.starts_with('{')) check_tifffile_axes(text, path);
  Description found;
  found.voxel = plain_voxel(resolution);
  return found;
}

}  // namespace exastep
