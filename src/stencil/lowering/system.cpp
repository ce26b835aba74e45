#include "stencil/lowering/system.hpp"

#include <fmt/format.h>

#include <set>

#include "stencil/expansion.hpp"
#include "stencil/lowering/lowering.hpp"
#include "stencil/unrolled.hpp"

namespace exastep::stencil {
namespace {

class SystemBuilder {
 public:
  SystemBuilder(const Problem& problem, Precision precision, System& system)
      : problem_(problem),
        precision_(precision),
        system_(system),
        graph_(*system.graph),
        lowering_(problem, precision, graph_) {}

  void build() {
    for (int array = 0; array < stored(); ++array) {
      if (kind_of(array) == FieldKind::rate) system_.rates.push_back(array);
      if (problem_.stored_field(array).evolves()) system_.evolving.push_back(array);
    }
    // Even a helper that nothing uses must make sense.
    for (int field = 0; field < std::ssize(problem_.fields); ++field) lowering_.value_of(field, state_at(now_));
    build_start();
    build_helpers();
    const TimeSpan& time = *problem_.time;
    const bool is_euler = system_.rates.empty() || time.scheme == Scheme::forward_euler;
    if (!system_.evolving.empty())
      system_.step = step_program([&](int array) { return present(array) + dt_ * rate(array, state_at(now_)); });
    // Beyond this, the four stages of a step would together repeat too much along the edges of a tile.
    const Index most_fused_radius = problem_.grid.domain.dims == 2 ? 2 : 1;
    system_.has_stages = !time.step || (!is_euler && system_.step.radius > most_fused_radius) ||
                         std::ranges::count(problem_.fields, FieldKind::poisson, &FieldEquation::kind) > 0;
    if (system_.has_stages) {
      build_stages();
      build_poisson();
    } else if (!is_euler) {
      build_runge_kutta();
    }
    if (system_.evolving.empty()) system_.step = system_.blend;
    system_.statics = static_cast<int>(statics_.size());
  }

 private:
  [[nodiscard]] int stored() const { return static_cast<int>(problem_.stored.size()); }
  [[nodiscard]] int field_of(int array) const { return problem_.stored[array]; }
  [[nodiscard]] FieldKind kind_of(int array) const { return problem_.stored_field(array).kind; }
  Value input(int array) { return graph_.leaf(Kind::input, array); }
  /// The same with its ghosts. A program that used both would load the array twice.
  Value present(int array) { return lowering_.bounded(field_of(array), input(array), now_); }
  Value weight(int which) { return graph_.leaf(Kind::variable, first_weight + which); }

  /// The input of a field in one of the three lists.
  [[nodiscard]] int listed(int list, int array) const {
    const std::vector<int>& rates = system_.rates;
    return stored() + list * static_cast<int>(rates.size()) +
           static_cast<int>(std::ranges::find(rates, array) - rates.begin());
  }

  Value settled(int array, Value term, Value time) {
    term = lowering_.held(field_of(array), term, time);
    return lowering_.bounded(field_of(array), is_half(precision_) ? graph_.round(term) : term, time);
  }

  /// With `moved`, that gives the fields that have a rate.
  State state_at(Value time, const std::function<Value(int array)>& moved = {}) {
    State state{time, {}};
    for (int array = 0; array < stored(); ++array) {
      state.fields[field_of(array)] = moved && kind_of(array) == FieldKind::rate
                                          ? settled(array, moved(array), time)
                                          : lowering_.bounded(field_of(array), input(array), time);
    }
    return state;
  }

  Value rate(int array, const State& state) { return lowering_.law_of(field_of(array), state); }

  void check_sides(const Program& program) const {
    const Unrolled pass(program, 1);
    for (std::size_t buffer = 0; buffer < program.buffers.size(); ++buffer) {
      const GhostRule& rule = program.buffers[buffer].rule;
      const Reach& ghosts = pass.arrays[pass.array_of[0][buffer]].ghosts;
      for (int side = 0; side < max_sides; ++side) {
        const Index depth = (side % 2 == 0 ? ghosts.below : ghosts.above)[side / 2];
        const auto reflects = [&](int each) {
          return rule.kinds[each] == Ghost::odd || rule.kinds[each] == Ghost::sloped;
        };
        if (!(reflects(side) || reflects(side ^ 1)) || depth < rule.count[side / 2] + (rule.cells ? 1 : 0)) continue;
        const FieldEquation& owner = lowering_.owner_of(program.buffers[buffer].node);
        owner.place.refuse(fmt::format(
            "the equations read {} as far as {} beyond the side {}, which has too few nodes before it to mirror; give "
            "{} more nodes or no flux, or lower solver.order",
            owner.name, depth, side_names[side], axis_name(side / 2)));
      }
    }
  }

  Program compiled(Wanted wanted) {
    wanted.inputs = stored() + (system_.has_stages ? 3 * static_cast<int>(system_.rates.size()) : 0);
    Program program = compile(graph_, wanted, precision_, problem_.seed);
    check_sides(program);
    system_.radius = std::max(system_.radius, program.radius);
    statics_.insert(program.statics.begin(), program.statics.end());
    return program;
  }

  void build_start() {
    State given{graph_.constant(0), {}};
    for (int array = 0; array < stored(); ++array) {
      if (problem_.stored_field(array).start || kind_of(array) == FieldKind::poisson) continue;
      const Value term = lowering_.held(field_of(array), input(array), given.time);
      given.fields[field_of(array)] = lowering_.bounded(field_of(array), term, given.time);
      if (term.id != input(array).id) system_.started.push_back(array);
    }
    for (int array = 0; array < stored(); ++array) {
      if (problem_.stored_field(array).start) system_.started.push_back(array);
    }
    Wanted wanted{.outputs = {}, .is_set_up = true};
    for (const int array : system_.started) wanted.outputs.push_back(lowering_.value_of(field_of(array), given));
    if (!wanted.outputs.empty()) system_.start = compiled(wanted);
  }

  void build_helpers() {
    const Value noise = -0.5 + graph_.leaf(Kind::noise, -1);
    const Value blend = weight(0) * input(0) + weight(1) * (input(1) - input(0)) + weight(2) * noise;
    system_.blend =
        compile(graph_, {.outputs = {graph_.bounded(blend, {})}, .inputs = 2, .is_set_up = true}, precision_, 0);
    Wanted hold{.outputs = {}, .is_set_up = true};
    bool holds_any = false;
    for (const int array : system_.evolving) {
      const Value held = lowering_.held(field_of(array), input(array), now_);
      holds_any = holds_any || held.id != input(array).id;
      hold.outputs.push_back(graph_.bounded(held, {}));
    }
    if (holds_any) system_.hold = compiled(hold);
  }

  /// `advanced` gives the next value of a field that has a rate.
  Program step_program(const std::function<Value(int array)>& advanced) {
    State state = state_at(now_);
    std::map<int, int> in_order;
    for (const int array : system_.evolving) in_order[field_of(array)] = array;
    for (const auto& [field, array] : in_order) {
      const Value next = kind_of(array) == FieldKind::rate ? advanced(array) : lowering_.law_of(field, state);
      state.fields[field] = settled(array, next, end_);
    }
    Wanted wanted{.outputs = {}, .feeds = system_.evolving};
    for (const int array : system_.evolving) wanted.outputs.push_back(state.fields[field_of(array)]);
    return compiled(wanted);
  }

  /// The step is put together from the stages' states, which are kept anyway, and not from their rates.
  void build_runge_kutta() {
    std::vector<State> states{state_at(now_)};
    for (const double share : {0.5, 0.5, 1.0}) {
      const State last = states.back();
      states.push_back(state_at(share == 1 ? end_ : now_ + share * dt_,
                                [&](int array) { return present(array) + share * dt_ * rate(array, last); }));
    }
    system_.step = step_program([&](int array) {
      const Value start = present(array);
      const auto change = [&](int stage) { return states[stage].fields[field_of(array)] - start; };
      return start + (1.0 / 3 * (change(1) + change(3) + 2 * change(2)) + 1.0 / 6 * dt_ * rate(array, states[3]));
    });
  }

  void build_stages() {
    const auto changed = [&](int array) { return input(array) + input(listed(0, array)); };
    if (!system_.evolving.empty()) system_.step = step_program(changed);
    if (system_.rates.empty()) return;
    const auto free_rate = [&](int array, const State& state) {
      return lowering_.held(field_of(array), rate(array, state), std::nullopt);
    };
    Wanted begin;
    Wanted stage;
    const State first = state_at(now_);
    const State later = state_at(now_, changed);
    for (int list = 0; list < 3; ++list) {
      for (const int array : system_.rates) {
        begin.outputs.push_back(
            graph_.bounded((list < 2 ? weight(list) : graph_.constant(1)) * free_rate(array, first), {}));
        if (list == 2) continue;
        const Value kept = weight(4 * list) * input(listed(0, array)) + weight(4 * list + 1) * input(listed(1, array));
        const Value rates =
            weight(4 * list + 2) * free_rate(array, later) + weight(4 * list + 3) * input(listed(2, array));
        stage.outputs.push_back(graph_.bounded(kept + rates, {}));
        stage.feeds.push_back(listed(list, array));
      }
    }
    system_.begin = compiled(begin);
    if (system_.begin->has_noise && !problem_.time->step)
      problem_.time->end_place.refuse(
          "noise in a rate is drawn once a step, so its size depends on that; give time.step");
    system_.stage = compiled(stage);
  }

  /// Empty if it needs a field that is not solved for yet.
  std::optional<System::Poisson> poisson_of(int array, const State& state) {
    const std::optional<Expression>& given = problem_.stored_field(array).conductivity;
    const Value source = -rate(array, state);
    const Value conductivity = given ? lowering_.lowered(*given, 3 * field_of(array) + 2, state) : graph_.constant(1);
    const auto inputs_of = [&](Value term, auto holds) {
      return std::ranges::any_of(parts_of(graph_, {term.id}, [](const Node&) { return false; }),
                                 [&](int part) { return holds(graph_[part]); });
    };
    const auto is_unsolved = [&](const Node& node) {
      return node.kind == Kind::input && node.index < stored() && kind_of(node.index) == FieldKind::poisson &&
             std::ranges::count(system_.poisson, node.index, &System::Poisson::array) == 0;
    };
    if (inputs_of(source, is_unsolved) || inputs_of(conductivity, is_unsolved)) return std::nullopt;
    Wanted wanted{{graph_.bounded(source, {})}};
    const bool is_uniform = conductivity.node().depends == 0;
    if (!is_uniform) wanted.outputs.push_back(graph_.bounded(conductivity, {}));
    const bool changes = inputs_of(conductivity, [&](const Node& node) {
      return node.kind == Kind::variable || node.kind == Kind::noise ||
             (node.kind == Kind::input && (node.index >= stored() || kind_of(node.index) != FieldKind::data));
    });
    return {{array, compiled(wanted), is_uniform ? std::optional(conductivity.id) : std::nullopt, changes}};
  }

  void build_poisson() {
    const State state = state_at(
        now_, [&](int array) { return if_else(weight(0), input(array) + input(listed(0, array)), input(array)); });
    std::vector<int> waiting;
    for (int array = 0; array < stored(); ++array) {
      if (kind_of(array) == FieldKind::poisson) waiting.push_back(array);
    }
    const auto add = [&](int array) {
      std::optional<System::Poisson> found = poisson_of(array, state);
      if (found) system_.poisson.push_back(std::move(*found));
      return found.has_value();
    };
    while (std::erase_if(waiting, add) > 0) {
    }
    if (waiting.empty()) return;
    const FieldEquation& stuck = problem_.stored_field(waiting.front());
    stuck.law.place.refuse(fmt::format(
        "{} can be solved for only if neither this nor its conductivity needs it, or another field that does",
        stuck.name));
  }

  const Problem& problem_;
  Precision precision_;
  System& system_;
  Graph& graph_;
  Lowering lowering_;
  Value now_ = graph_.leaf(Kind::variable, start_time);
  Value end_ = graph_.leaf(Kind::variable, end_time);
  Value dt_ = graph_.leaf(Kind::variable, step_length);
  std::set<int> statics_;
};

}  // namespace

System::System(const Problem& problem, Precision precision) : graph(std::make_shared<Graph>(problem.grid)) {
  if (is_half(precision) && problem.taps.empty()) {
    problem.place.refuse(
        fmt::format("{} would lose what small steps change; give fields of your own f32 or f64", name_of(precision)));
  }
  try {
    SystemBuilder(problem, precision, *this).build();
  } catch (const TooComplex& error) {
    problem.place.refuse(fmt::format("{}; give a helper sides of its own, or simplify the equations", error.what()));
  }
}

}  // namespace exastep::stencil
