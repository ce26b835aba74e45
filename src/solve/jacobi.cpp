#include "solve/jacobi.hpp"

#include <fmt/format.h>

#include "solve/jacobi_problem.hpp"

namespace exastep {
namespace {

constexpr double tolerance = 1e-8;
constexpr Index print_interval = 100;

/// The benchmark's norm is that of a sweep's changes, which for these equations are the residuals.
class NormCheck final : public Monitor {
 public:
  NormCheck(const JacobiOptions& options, bool leads) : options_(options), leads_(leads) {}

  bool wants(Index sweep) override {
    return sweep % options_.norm_check_interval == 0 || (options_.print_norm && sweep % print_interval == 0);
  }

  bool observe(Index sweep, double norm) override {
    if (!leads_ || converged_) return !converged_;
    converged_ = norm <= tolerance;
    if (sweep % print_interval == 0) {
      history_.add(sweep, norm);
      if (options_.print_norm) options_.print_norm(sweep, norm);
    }
    return !converged_;
  }

  [[nodiscard]] bool converged() const { return converged_; }
  [[nodiscard]] const History& history() const { return history_; }

 private:
  const JacobiOptions& options_;
  bool leads_;  ///< A repeat measures the same sweeps, so that its time compares, but neither prints nor stops.
  bool converged_ = false;
  History history_;
};

void verify(Model& model, const JacobiOptions& options, EngineSettings settings, JacobiResult& result) {
  const Communicator& group = model.engine.group();
  settings.backend = model.engine.placement().backend;
  settings.split.reset();
  std::optional<Model> whole;
  group.on_root([&] {
    try {
      whole.emplace(Communicator(), model.problem, settings);
    } catch (const TooLarge&) {
      return;
    }
    whole->start_jacobi(1, 1);
    NormCheck check(options, false);
    whole->engine.run(model.engine.sweeps_done(), check);
  });
  if (!group.any(whole.has_value())) {
    result.not_verified = "the whole grid does not fit the memory of one rank";
    return;
  }
  result.record.one_rank_seconds = group.reduced(whole ? whole->engine.seconds() : 0, Reduce::max);
  result.mismatch = find_mismatch(model.engine, whole ? &whole->engine : nullptr);
  result.record.verified = !result.mismatch;
}

std::string first_difference(const Patch& got, const Patch& wanted, int rank) {
  std::string found;
  for_each_node(got.box(), [&](const Point& at) {
    if (got[at] == wanted[at] || !found.empty()) return;
    found = fmt::format("row {}, column {} is {} on rank {}, but {} in a run on one rank", at[1] + 1, at[0], got[at],
                        rank, wanted[at]);
  });
  return found;
}

}  // namespace

std::optional<std::string> find_mismatch(Engine& spread, Engine* whole) {
  const Communicator& group = spread.group();
  std::string mismatch;
  auto own = spread.blocks().begin();
  for (const Part& part : spread.placement().parts) {
    const bool is_own = part.rank == group.rank();
    if (!is_own && !group.is_root()) continue;
    for (const Box& box : slab_boxes(part.box)) {
      Patch patch = is_own ? own->read(Quantity::field, box) : Patch(box);
      if (!group.is_root()) {
        group.send(patch.values, 0);
        continue;
      }
      if (!is_own) group.receive(patch.values, part.rank);
      if (mismatch.empty())
        mismatch = first_difference(patch, whole->blocks().front().read(Quantity::field, box), part.rank);
    }
    if (is_own) ++own;
  }
  mismatch = group.broadcast(mismatch);
  return mismatch.empty() ? std::nullopt : std::optional(mismatch);
}

JacobiResult run_jacobi(Model& model, const JacobiOptions& options, const EngineSettings& settings,
                        const Outputs& outputs) {
  Engine& engine = model.engine;
  model.start_jacobi(1, 1);
  NormCheck check(options, true);
  engine.run(options.iterations, check);

  const Box array = jacobi_array(model.problem);
  JacobiResult result;
  result.record.run = run_figures(engine, array, model.nodes_off_held_walls());
  result.record.run.converged = check.converged();
  result.record.norm_check_interval = options.norm_check_interval;
  result.record.norms = check.history();
  outputs.write_fields(engine, model.problem.grid, array);
  if (options.verify && engine.group().size() > 1) verify(model, options, settings, result);
  outputs.write_records(engine.group(), result.record);
  return result;
}

}  // namespace exastep
