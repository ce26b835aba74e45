#include "backend/four_nodes.hpp"
#include "backend/host_arrays.hpp"

namespace exastep {
namespace {

/// Short enough for its sums to stay within an Expansion, and long enough to be worth a thread.
constexpr Index nodes_in_part = Index{1} << 14;

[[gnu::noinline]] void spill_lanes(ExactSum& sum, std::span<const double> lanes) {
  for (const double lane : lanes) sum.add(lane);
}

template <class Value>
constexpr std::size_t lanes_in = sizeof(Value) / 8;

/// Fronts of exact sums.
template <class Value, int Count>
struct Fronts {
  std::array<Expansion<Value>, Count> each{};

  EXASTEP_INLINE static void spill(ExactSum& sum, const Value& rest) {
    spill_lanes(sum, std::bit_cast<std::array<double, lanes_in<Value>>>(rest));
  }
  EXASTEP_INLINE void add(int which, Value term, ExactSum& sum) {
    each[which].add(term, [&](const Value& rest) EXASTEP_LAMBDA { spill(sum, rest); });
  }
  EXASTEP_INLINE void flush(int which, ExactSum& sum) const {
    spill(sum, each[which].high);
    spill(sum, each[which].low);
  }
};

template <class Value>
EXASTEP_INLINE void merge_lanes(const Findings<Value>& found, Findings<double>& total) {
  constexpr std::size_t members = sizeof total / sizeof(double);
  constexpr std::size_t lanes = lanes_in<Value>;
  const auto all = std::bit_cast<std::array<double, members * lanes>>(found);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    std::array<double, members> own{};
    for (std::size_t member = 0; member < members; ++member) own[member] = all[member * lanes + lane];
    total.merge(std::bit_cast<Findings<double>>(own));
  }
}

/// The box's rows are whole multiples of the lanes. `Plain` is for the inner nodes of such a signature.
template <class Lanes, Goal Wanted, bool Plain, class Stored>
EXASTEP_INLINE void survey_box(const Surveyed<Stored>& shared, const Box& box, bool is_inner, Findings<double>& total,
                               std::span<ExactSum> sums) {
  using Value = Lanes::Value;
  const Surveyed<Stored> block = shared;  // No call can then seem to change it.
  const Signature signature = as_known<Plain>(block.signature);
  Findings<Value> found;
  Fronts<Value, survey_sums> fronts;
  const auto add = [&](int which, Value term) EXASTEP_LAMBDA { fronts.add(which, term, sums[which]); };
  const auto [lo, hi] = box;
  for (Index z = lo[2]; z < hi[2]; ++z) {
    for (Index y = lo[1]; y < hi[1]; ++y) {
      for (Index x = lo[0]; x < hi[0]; x += lanes_in<Value>) {
        const Point at{x, y, z};
        NodeSurvey<Lanes, Stored>(block, signature, at.data(), Plain || is_inner).template add_to<Wanted>(found, add);
      }
    }
  }
  EXASTEP_UNROLL
  for (int which = 0; which < survey_sums; ++which) fronts.flush(which, sums[which]);
  merge_lanes(found, total);
}

template <Goal Wanted, class Stored>
[[gnu::flatten, gnu::noinline]] void survey_nodes(const Surveyed<Stored>& block, const Box& box,
                                                  Findings<double>& total, std::span<ExactSum> sums) {
  survey_box<OneNode, Wanted, false>(block, box, false, total, sums);
}

#ifdef EXASTEP_AVX2
template <Goal Wanted, bool Plain, class Stored>
[[gnu::flatten]] EXASTEP_AVX2 void survey_fours(const Surveyed<Stored>& block, const Box& box, bool is_inner,
                                                Findings<double>& total, std::span<ExactSum> sums) {
  survey_box<FourNodes, Wanted, Plain>(block, box, is_inner, total, sums);
}
#endif

/// Takes what this processor can of a box four nodes at a time, and returns that part. `inner` has the nodes that lie
/// two or more from every boundary.
template <Goal Wanted, class Stored>
Box survey_vectors([[maybe_unused]] const Surveyed<Stored>& block, [[maybe_unused]] const Box& box,
                   [[maybe_unused]] const Box& inner, [[maybe_unused]] Findings<double>& total,
                   [[maybe_unused]] std::span<ExactSum> sums) {
#ifdef EXASTEP_AVX2
  if constexpr (std::is_floating_point_v<Stored> && Wanted != Goal::loss) {
    Box fours = intersect(box, box.with(0, inner.lo[0], inner.hi[0]));
    fours.hi[0] -= fours.extent(0) % 4;
    if (fours.empty() || !__builtin_cpu_supports("avx2")) return {};
    const Box within = intersect(fours, inner);
    if (!within.empty() && is_plain(block.signature)) {
      survey_fours<Wanted, Wanted != Goal::limits>(block, within, true, total, sums);
    } else if (!within.empty()) {
      survey_fours<Wanted, false>(block, within, true, total, sums);
    }
    for (const Box& rest : subtract(fours, within)) survey_fours<Wanted, false>(block, rest, false, total, sums);
    return fours;
  }
#endif
  return {};
}

/// Calls `visit(item, sums)` on all threads, each with sums of its own, and merges those.
template <class Visit>
void sum_over(Index items, std::span<ExactSum> totals, Visit visit) {
#pragma omp parallel if (items > 1)
  {
    std::vector<ExactSum> sums(totals.size());
#pragma omp for schedule(dynamic) nowait
    for (Index item = 0; item < items; ++item) visit(item, std::span(sums));
#pragma omp critical
    for (std::size_t i = 0; i < sums.size(); ++i) totals[i].add(sums[i]);
  }
}

template <Goal Wanted, class Stored>
void survey_parts(const Surveyed<Stored>& block, const Box& box, const Box& inner, Survey& total) {
  const std::vector<Box> parts = slabs_of(box, nodes_in_part);
  std::vector<Findings<double>> found(parts.size());
  sum_over(std::ssize(parts), total.sums, [&](Index part, std::span<ExactSum> sums) {
    const Box fours = survey_vectors<Wanted>(block, parts[part], inner, found[part], sums);
    for (const Box& rest : subtract(parts[part], fours)) survey_nodes<Wanted>(block, rest, found[part], sums);
  });
  // In order, so that the threads' timing changes no digit.
  for (const Findings<double>& each : found) total.found.merge(each);
}

template <class Stored>
[[gnu::flatten]] void sum_part_of(const Surveyed<Stored>& block, const FluxData& data, const FluxPiece& piece,
                                  const Box& part, std::span<ExactSum> sums) {
  const Layout numbers = Layout::dense(box_of(piece));
  const auto sum_of = [&](int which) -> ExactSum& { return sums[which < flux_sums ? which : which + piece.part]; };
  Fronts<double, flux_sums + 1> fronts;
  for_each_node(part, [&](const Point& at) {
    add_flux(block, data, piece.part, at.data(), piece.first + numbers.index(at),
             [&](int which, double term) { fronts.add(which, term, sum_of(which)); });
  });
  for (int which = 0; which <= flux_sums; ++which) fronts.flush(which, sum_of(which));
}

}  // namespace

void HostArrayWork::survey(const SurveySetup& block, Goal goal, const Box& box, Survey& total) {
  const Box inner = uses_vectors_ ? block.setup.geometry.domain.away_from_boundaries(box, 2) : Box{};
  block.visit([&](const auto& own) {
    if (goal == Goal::start) survey_parts<Goal::start>(own, box, inner, total);
    if (goal == Goal::state) survey_parts<Goal::state>(own, box, inner, total);
    if (goal == Goal::loss) survey_parts<Goal::loss>(own, box, inner, total);
    if (goal == Goal::limits) survey_parts<Goal::limits>(own, box, inner, total);
  });
}

void HostArrayWork::sum_fluxes(const SurveySetup& block, std::span<const FluxPiece> pieces, const FluxData& data,
                               std::span<ExactSum> sums) {
  std::vector<std::pair<const FluxPiece*, Box>> parts;
  for (const FluxPiece& piece : pieces) {
    for (const Box& part : slabs_of(box_of(piece), nodes_in_part)) parts.emplace_back(&piece, part);
  }
  block.visit([&](const auto& own) {
    sum_over(std::ssize(parts), sums, [&](Index part, std::span<ExactSum> mine) {
      sum_part_of(own, data, *parts[part].first, parts[part].second, mine);
    });
  });
}

}  // namespace exastep
