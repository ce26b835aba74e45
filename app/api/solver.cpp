#include "exastep/solver.hpp"

#include <fmt/format.h>

#include "api/halo_input.hpp"
#include "app/api/description.hpp"
#include "app/embed/staying_solver.hpp"
#include "base/text.hpp"
#include "mpi/mpi_call.hpp"

namespace exastep {
namespace {

template <class Work>
decltype(auto) with_public_errors(Work work) {
  try {
    return work();
  } catch (const SolverError&) {
    throw;
  } catch (const std::exception& thrown) {
    const Error error = as_error(thrown);
    throw SolverError(static_cast<SolverError::Status>(error.status()), error.what());
  }
}

/// The block with the storage of an array of those values.
SolverBlock storage_of(SolverBlock block, const Domain& domain, const Extent& extent) {
  const Box values = extent.in(domain, box_of(block.owned));
  if (extent.kind == Extent::Kind::side) return {block.owned, {values.lo, values.hi}, 0, 0, block.gpu, block.stream};
  if (extent.kind == Extent::Kind::faces)
    block.stored.hi[extent.number] = std::max(block.stored.hi[extent.number], values.hi[extent.number]);
  return block;
}

}  // namespace

struct Solver::State {
  State(const Communicator& group, const ProblemDescription& problem, std::vector<SolverBlock> given,
        const SolverOptions& options)
      : blocks(std::move(given)) {
    embed::Request request;
    embed::CallerBlocks callers;
    if (group.has_mpi() || !blocks.empty()) callers.boxes.emplace();
    group.agree([&] {
      request.tables = tables_of(problem);
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        const SolverBlock& block = blocks[i];
        check_storage(block, callers.boxes->emplace_back(box_of(block.owned)), name_of(group, i), "Solver");
        std::tie(callers.gpu, callers.stream) = std::pair(block.gpu, block.stream);
        if (block.gpu != blocks[0].gpu || block.stream != blocks[0].stream)
          throw InputError("Solver: the blocks of a rank must share one GPU and one stream");
      }
    });
    if (!problem.file().empty()) request.file = problem.file();
    const bool is_on_host = !group.any(callers.gpu >= 0);
    request.backend = is_on_host && lower_case(options.backend) == "auto" ? "cpu" : options.backend;
    request.transport = options.transport;
    solver.emplace(group, request, callers);
    const Box all = solver->problem().grid.domain.box();
    if (!callers.boxes) blocks.push_back({{all.lo, all.hi}, {all.lo, all.hi}});
  }

  static std::string name_of(const Communicator& group, std::size_t block) {
    return fmt::format("block {} of rank {}", block, group.rank());
  }

  template <class Void>
  [[nodiscard]] embed::Lender lender(const BlockArrays<Void>& arrays, const std::string& name) const {
    return [this, &arrays, name](const Extent& extent) {
      const Domain& domain = solver->problem().grid.domain;
      std::vector<ArrayView> views;
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        if (box_of(blocks[i].owned).empty()) continue;
        const Box needed = extent.in(domain, box_of(blocks[i].owned));
        ArrayView& view = views.emplace_back();
        if (needed.empty()) continue;
        if (arrays.data.size() != blocks.size() || arrays.data[i] == nullptr || arrays.bytes > 8)
          throw InputError(fmt::format("{}: {} has no array of floats or doubles; give one for each block", name,
                                       name_of(solver->group(), i)));
        const SolverBlock block = storage_of(blocks[i], domain, extent);
        if (extent.kind == Extent::Kind::faces)
          check_storage(block, needed, name_of(solver->group(), i) + ", with its last faces,", "Solver");
        // Only outputs are written through a view.
        void* data = const_cast<void*>(arrays.data[i]);
        view = ArrayView::of(static_cast<std::byte*>(data), layout_of(block),
                             arrays.bytes == 8 ? Precision::f64 : Precision::f32);
        view.gpu = block.gpu;
      }
      return views;
    };
  }

  /// Collective. A rank whose blocks are empty need give none of the arrays that the others give.
  template <class Void>
  [[nodiscard]] embed::Lender lender_if_given(const BlockArrays<Void>& arrays, const std::string& name) const {
    const bool has_any = std::ranges::any_of(arrays.data, [](Void* array) { return array != nullptr; });
    solver->require_mpi();
    return solver->group().any(has_any) ? lender(arrays, name) : nullptr;
  }

  const SolverResult& take(embed::Verdict verdict) {
    const SolveRecord& found = record.emplace(std::move(verdict.record));
    result = {found.method,
              found.run.iterations,
              found.error_estimate.value_or(std::nan("")),
              found.time.value_or(0),
              found.min,
              found.max,
              found.integral,
              {found.flux.begin(), found.flux.end()},
              {found.probes.begin(), found.probes.end()},
              found.warnings};
    if (verdict.shortfall) throw SolverError(SolverError::not_converged, *verdict.shortfall);
    return result;
  }

  std::vector<SolverBlock> blocks;
  std::optional<embed::StayingSolver> solver;
  std::optional<SolveRecord> record;
  SolverResult result;
};

Solver::Solver(MPI_Comm communicator, const ProblemDescription& problem, const std::vector<SolverBlock>& blocks,
               const SolverOptions& options)
    : state_(
          with_public_errors([&] { return std::make_unique<State>(adopt(communicator), problem, blocks, options); })) {}

Solver::Solver(const ProblemDescription& problem, const std::vector<SolverBlock>& blocks, const SolverOptions& options)
    : state_(with_public_errors([&] { return std::make_unique<State>(Communicator(), problem, blocks, options); })) {}

Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;
Solver::~Solver() = default;

void Solver::update(const std::string& name, double number) {
  with_public_errors([&] { state_->solver->update(name, number); });
}

void Solver::update(const std::string& name, const std::string& expression) {
  with_public_errors([&] { state_->solver->update(name, expression); });
}

void Solver::update(const std::string& name, const InputArrays& values) {
  with_public_errors([&] { state_->solver->update(name, state_->lender(values, name)); });
}

void Solver::update_faces(const InputArrays& x, const InputArrays& y, const InputArrays& z) {
  with_public_errors([&] {
    std::vector faces{state_->lender(x, "faces across x"), state_->lender(y, "faces across y")};
    if (embed::Lender last = state_->lender_if_given(z, "faces across z")) faces.push_back(std::move(last));
    state_->solver->update_faces(faces);
  });
}

const SolverResult& Solver::solve(const InputArrays& source, const OutputArrays& out, const InputArrays& initial) {
  return with_public_errors([&]() -> const SolverResult& {
    const embed::Lender sources = state_->lender_if_given(source, "source");
    const embed::Lender guess = state_->lender_if_given(initial, "initial");
    return state_->take(state_->solver->solve(sources, guess, state_->lender_if_given(out, "out")));
  });
}

const SolverResult& Solver::advance(double until, const OutputArrays& out) {
  return with_public_errors([&]() -> const SolverResult& {
    return state_->take(state_->solver->advance(until, state_->lender_if_given(out, "out")));
  });
}

void Solver::face_flux(int axis, const OutputArrays& out) {
  with_public_errors([&] { state_->solver->face_flux(axis, state_->lender(out, "face_flux")); });
}

const SolverResult& Solver::result() const { return state_->result; }

std::string Solver::record() const {
  if (!state_->record) throw SolverError(SolverError::bad_input, "Solver: there is no record yet; solve first");
  return with_public_errors([&] { return to_json(*state_->record, {"exastep::Solver"}); });
}

}  // namespace exastep
