"""Random problems that are hard on the promise, and their solutions by means that share nothing with the program."""

import itertools

import numpy as np
from finite_volumes import SIDES


class Network:
    """A drawn grid in drawn units, as conductances between nodes. Its arrays are saved in this folder."""

    def __init__(self, seed, contrast=12, largest=14):
        self.random = random = np.random.default_rng(seed)
        self.dims = 3 if random.random() < 0.3 else 2
        self.cells = random.random() < 0.5
        self.points = random.integers(3, largest if self.dims == 2 else 1 + round(largest**0.7), self.dims)
        self.shape = tuple(self.points[::-1])
        self.nodes = np.arange(np.prod(self.shape)).reshape(self.shape)
        length, self.good, self.unit = 10 ** random.uniform([-6, -4, -3], [3, 4, 3])
        self.offset = random.choice([0, 300, 1e6]) * self.unit
        self.size = length * random.uniform(0.3, 1, self.dims)
        self.spacing = self.size / (self.points - 1 + self.cells)
        self.keys = [f"grid.{'cells' if self.cells else 'points'} = {self.points.tolist()}"]
        self.keys.append(f"grid.size = {self.size.tolist()}")
        self.draw_conductivity(contrast)
        self.join_nodes()
        self.held, self.leaks = {}, {}

    def add_array(self, key, values):
        np.save(f"{key}.npy", values.reshape(self.shape))
        self.keys.append(f'equation.{key}.file = "{key}.npy"')

    def draw_conductivity(self, contrast):
        random = self.random
        poor = 10.0 ** -random.choice([0, contrast, *random.uniform(0, contrast, 2)])
        grain = random.integers(1, 4)
        coarse = random.random([-(-count // grain) for count in self.shape])
        grains = coarse[np.ix_(*(np.arange(count) // grain for count in self.shape))]
        layers = np.broadcast_to(random.random(self.shape[-1]), self.shape)
        kinds = [np.where(grains < random.uniform(0.2, 0.7), 1, poor), np.where(layers < 0.7, 1, poor), poor**grains]
        self.conductivity = self.good * kinds[random.integers(3)].ravel()
        if poor == 1:
            self.keys.append(f"equation.conductivity = {float(self.good)!r}")
        else:
            self.add_array("conductivity", self.conductivity)

    def join_nodes(self):
        ends = [
            np.isin(at, (0, count - 1)) for at, count in zip(np.indices(self.shape)[::-1], self.points, strict=True)
        ]
        self.widths = [
            step * np.where(end & (not self.cells), 0.5, 1).ravel()
            for step, end in zip(self.spacing, ends, strict=True)
        ]
        self.volume = np.prod(self.widths, axis=0)
        self.weights = np.zeros((self.nodes.size, self.nodes.size))
        for axis in range(self.dims):
            one, other = (np.delete(self.nodes, end, -1 - axis).ravel() for end in (-1, 0))
            mean = 2 / (1 / self.conductivity[one] + 1 / self.conductivity[other])
            area = (self.volume / self.widths[axis])[one]
            self.weights[one, other] = self.weights[other, one] = mean * area / self.spacing[axis]

    def face(self, side):
        """Its nodes, and the area of each."""
        nodes = np.take(self.nodes, -(side % 2), -1 - side // 2).ravel()
        return nodes, (self.volume / self.widths[side // 2])[nodes]

    def leak(self, side, transfer):
        """For each node. An infinite transfer is a value beyond cells."""
        nodes, area = self.face(side)
        half_cell = self.spacing[side // 2] / 2 / self.conductivity[nodes] if self.cells else 0
        return np.bincount(nodes, area / (1 / transfer + half_cell), self.nodes.size)

    def probe(self):
        """Adds one at a drawn node, and returns that."""
        at = [self.random.integers(count) for count in self.points]
        self.keys.append(f"probes.p = {((np.array(at) + self.cells / 2) * self.spacing).tolist()}")
        return self.nodes[tuple(at[::-1])]

    @property
    def text(self):
        return "\n".join(self.keys) + "\n"


def eliminate(weights, leak, inflow):
    """Solves leak * u + sum of weights * (u - neighbour) = inflow in extended precision. No pivot is a difference."""
    weights, leak, inflow = (np.array(each, np.longdouble) for each in (weights, leak, inflow))
    for node in range(len(leak)):
        later = node + 1 + np.flatnonzero(weights[node, node + 1 :])
        pivot = leak[node] + weights[node, later].sum()
        shares = weights[node, later] / pivot
        leak[later] += shares * leak[node]
        inflow[later] += np.multiply.outer(shares, inflow[node])
        weights[np.ix_(later, later)] += np.outer(shares, weights[node, later])
        weights[node, later], inflow[node] = shares, inflow[node] / pivot
    for node in reversed(range(len(leak))):
        later = node + 1 + np.flatnonzero(weights[node, node + 1 :])
        inflow[node] += weights[node, later] @ inflow[later]
    return inflow


class Steady(Network):
    """Values and transfers on the sides of x, transfers on others, perhaps a source, and a first guess of any kind."""

    def __init__(self, seed, **limits):
        super().__init__(seed, **limits)
        random = self.random
        self.levels = {}
        for side in range(2 * self.dims):
            if side > 1 and random.random() < 0.8:
                continue
            level = (
                self.offset + self.unit * random.choice([0, 1, random.random()]) * (side != 1) + self.unit * (side == 0)
            )
            self.levels[side] = level = float(level)
            if side < 2 and random.random() < 0.6:
                self.keys.append(f"boundary.{SIDES[side]}.value = {level!r}")
                if self.cells:
                    self.leaks[side] = self.leak(side, np.inf)
                else:
                    self.held[side] = self.face(side)[0]
            elif self.cells or side < 2:
                transfer = float(self.good / self.size[0] * 10 ** random.uniform(-3, 12))
                self.keys.append(f"boundary.{SIDES[side]} = {{ transfer = {transfer!r}, ambient = {level!r} }}")
                self.leaks[side] = self.leak(side, transfer)
        self.source = 0.0
        if random.random() < 0.3:
            self.source = float(self.unit * self.conductivity.min() / self.size[0] ** 2 * 10 ** random.uniform(-2, 2))
            self.keys.append(f"equation.source = {self.source!r}")
        self.keys.append(f"equation.initial = {float(random.choice([0, self.offset, 1e3 * self.unit]))!r}")

    def absorb(self, closed):
        """From next to nothing to far more than conducts, evenly or in spots. `closed` insulates all sides."""
        absorption = self.good / self.size[0] ** 2 * 10 ** self.random.uniform(-8, 6)
        if self.random.random() < 0.5:
            self.keys.append(f"equation.absorption = {float(absorption)!r}")
        else:
            absorption = absorption * (self.random.random(self.nodes.size) < 0.3)
            absorption[self.nodes.size // 2] = absorption.max() or self.good / self.size[0] ** 2
            self.add_array("absorption", absorption)
        if closed:
            self.keys = [key for key in self.keys if not key.startswith(("boundary", "equation.source"))]
            self.held, self.leaks = {}, {}
            self.source = self.unit * self.good / self.size[0] ** 2 * self.random.uniform(-1, 1, self.nodes.size)
            self.add_array("source", self.source)
        self.leaks["absorption"], self.levels["absorption"] = absorption * self.volume, 0.0

    def absorb_towards_offset(self):
        """Comes after `absorb`. The solution is then counted from the offset."""
        self.keys = [key for key in self.keys if not key.startswith("equation.source")]
        self.add_array("source", self.leaks["absorption"] / self.volume * self.offset + self.source)
        self.levels = {side: level - self.offset for side, level in self.levels.items()} | {"absorption": 0.0}

    def solution(self):
        """The field, and each side's flux. That comes from the side's share of every node, with no difference."""
        free = np.ones(self.nodes.size, bool)
        for nodes in self.held.values():
            free[nodes] = False
        ties = dict(self.leaks) | {side: self.weights[:, nodes].sum(1) for side, nodes in self.held.items()}
        sides = list(ties)
        tied = np.array([ties[side][free] for side in sides], np.longdouble).T
        heat = (self.source * self.volume)[free]
        found = eliminate(self.weights[np.ix_(free, free)], tied.sum(1), np.column_stack([tied, heat]))
        shares, levels = found[:, :-1], np.array([self.levels[side] for side in sides], np.longdouble)
        field = np.zeros(self.nodes.size, np.longdouble)
        field[free] = levels[0] + shares @ (levels - levels[0]) + found[:, -1]
        fluxes = ((tied.T @ shares) * np.subtract.outer(levels, levels)).sum(1) - heat @ shares
        for side, nodes in self.held.items():
            field[nodes] = self.levels[side]
            fluxes[sides.index(side)] -= self.source * self.volume[nodes].sum()
            if "absorption" in self.leaks:
                fluxes[sides.index(side)] += self.levels[side] * self.leaks["absorption"][nodes].sum()
        return field, {SIDES[side]: flux for side, flux in zip(sides, fluxes, strict=True) if side != "absorption"}


class Porous(Network):
    """Void cuts parts off, a side may cool with any transfer, and the run lasts from an instant to for ever."""

    def __init__(self, seed):
        super().__init__(seed, contrast=[0, 3, 8][seed % 3], largest=24)
        random = self.random
        self.conductivity *= random.random(self.nodes.size) > random.choice([0, 0.2, 0.4])
        self.keys = [key for key in self.keys if "conductivity" not in key]
        self.add_array("conductivity", self.conductivity)
        start = self.offset + self.unit * random.random(self.nodes.size)
        self.add_array("initial", start)
        self.start, self.end = start - self.offset, float(self.size[0] ** 2 / self.good * 10 ** random.uniform(-3, 16))
        self.keys.append(f"time.end = {self.end!r}")
        self.cooling = np.zeros(self.nodes.size)
        with np.errstate(divide="ignore"):
            self.join_nodes()
            if random.random() < 0.6 and self.conductivity[self.face(0)[0]].max() > 0:
                transfer = float(self.good / self.size[0] * 10 ** random.uniform(-8, 10))
                self.keys.append(f"boundary.x_min = {{ transfer = {transfer!r}, ambient = {float(self.offset)!r} }}")
                self.cooling = self.leak(0, transfer)

    def solution(self):
        """Less the offset. It is extrapolated from hundreds of backward Euler steps."""

        def stepped(steps):
            mass = self.volume * steps / self.end
            step = eliminate(self.weights, self.cooling + mass, np.diag(mass)).astype(float)
            return np.linalg.matrix_power(step, steps) @ self.start

        return 2 * stepped(512) - stepped(256)


class Signal:
    """A function of time of about size 1, as the problem file gives it and as NumPy has it."""

    def __init__(self, random, end, name):
        start, width = float(end * random.uniform(0, 0.8)), float(end * 10 ** random.uniform(-5, -0.8))
        self.duty, kind = width / end, random.integers(6)
        self.times = [np.array([start, start + width])]
        if kind == 0:
            self.text = f'"{{0!r}} + {{1!r}} * (t >= {start!r} && t < {start + width!r})"'
            self.at = lambda t: 1.0 * ((t >= start) & (t < start + width))
        elif kind == 1:
            self.text = f'"{{0!r}} + {{1!r}} * exp(-((t - {start!r}) / {width!r})^2)"'
            self.at = lambda t: np.exp(-(((t - start) / width) ** 2))
            self.times = [start + width * np.linspace(-6, 6, 600)]
        elif kind == 2:
            period, self.duty = float(end / random.uniform(0.3, 12)), 1
            self.text = f'"{{0!r}} + {{1!r}} * sin(pi * t / {period!r})^2"'
            self.at = lambda t: np.sin(np.pi * t / period) ** 2
            self.times = [np.linspace(0, end, 3000)]
        elif kind == 3:
            period, self.duty = float(end / random.uniform(1, 9)), 0.3
            self.text = f'"{{0!r}} + {{1!r}} * (t / {period!r} - floor(t / {period!r}) < 0.3)"'
            self.at = lambda t: 1.0 * (t / period % 1 < 0.3)
            self.times = [period * (np.arange(10) + phase) for phase in (0, 0.3)]
        else:
            rows = np.array([0, start, start + width / 3, start + width, end])
            values = np.array([0, 0, 1, 0, 0.0])
            if kind == 5:
                rows, values, self.duty = np.linspace(0, end, 12), random.random(12), 1
            self.text, self.table = f'{{{{ table = "{name}.csv" }}}}', (f"{name}.csv", rows, values)
            self.at = lambda t: np.interp(t, rows, values)
            self.times = [np.linspace(*pair, 100) for pair in itertools.pairwise(rows)]

    def given(self, offset, size):
        if hasattr(self, "table"):
            name, rows, values = self.table
            np.savetxt(name, np.column_stack([rows, offset + size * values]), "%.17g", ",")
        return self.text.format(float(offset), float(size))


class Transient(Network):
    """A flux, a source or a side's value follows a signal, from a start that is uniform or rough."""

    def __init__(self, seed, contrast=4, largest=9, span=(-2, 3)):
        super().__init__(seed, contrast, largest)
        random = self.random
        capacity = 10 ** random.uniform(-2, 6) * random.uniform(1, random.choice([1, 10]), self.nodes.size)
        self.add_array("capacity", capacity)
        self.mass = capacity * self.volume
        self.end = float(capacity.mean() * self.size[0] ** 2 / self.good * 10 ** random.uniform(*span))
        self.times = np.sort([*self.end * 10 ** random.uniform(-2, 0, random.integers(3)), self.end])
        self.keys += [f"time.end = {self.end!r}", f"output.times = {self.times.tolist()}"]
        self.start = self.unit * (random.random(self.nodes.size) < 0.5) * random.integers(2)
        self.add_array("initial", self.offset + self.start)
        self.start = (self.offset + self.start) - self.offset
        self.signal = Signal(random, self.end, "signal")
        self.cooling = np.zeros(self.nodes.size)
        if random.random() < 0.6:
            transfer = float(self.good / self.size[0] * 10 ** random.uniform(-2, 2))
            self.keys.append(f"boundary.x_max = {{ transfer = {transfer!r}, ambient = {float(self.offset)!r} }}")
            self.cooling = self.leak(1, transfer)
        self.draw_drive()

    def draw_drive(self):
        """`drive` is the heat that each node gets for a signal of 1."""
        self.kind = self.random.choice(["flux", "source", "value"])
        self.free, self.tie = np.ones(self.nodes.size, bool), np.zeros(self.nodes.size)
        nodes, area = self.face(0)
        heat = self.unit * self.mass.sum() / (self.end * self.signal.duty)
        if self.kind == "flux":
            self.keys.append(f"boundary.x_min.flux = {self.signal.given(0, heat / area.sum())}")
            self.drive = np.bincount(nodes, heat * area / area.sum(), self.nodes.size)
        elif self.kind == "source":
            self.keys.append(f"equation.source = {self.signal.given(0, heat / self.volume.sum())}")
            self.drive = heat * self.volume / self.volume.sum()
        else:
            self.keys.append(f"boundary.x_min.value = {self.signal.given(self.offset, self.unit)}")
            self.free[nodes] = self.cells
            self.tie = self.leak(0, np.inf) if self.cells else self.weights[:, nodes].sum(1)
            self.drive = self.unit * self.tie

    def solution(self):
        """The fields at the output times less the offset, their fluxes through x_max, the range of the field
        and the largest flux.

        Each mode is solved exactly over thousands of short spans, in each of which the signal is a straight line.
        """
        free, root = self.free, np.sqrt(self.mass[self.free])
        weights = self.weights[np.ix_(free, free)]
        matrix = np.diag(weights.sum(1) + (self.tie + self.cooling)[free]) - weights
        rates, modes = np.linalg.eigh(matrix / np.outer(root, root))
        times = np.unique(np.clip(np.concatenate([[0], self.times, *self.signal.times]), 0, self.end))
        state, drive = modes.T @ (root * self.start[free]), modes.T @ (self.drive[free] / root)
        fields = np.zeros((len(times), self.nodes.size))
        fields[0, free] = self.start[free]
        for i, (start, length) in enumerate(zip(times, np.diff(times), strict=False)):
            first, second = self.signal.at(start + length * np.array([0.25, 0.75]))
            z = np.maximum(rates * length, 1e-30)
            level, ramp = -np.expm1(-z) / z, np.where(z < 1e-4, 0.5 - z / 6, (z + np.expm1(-z)) / z**2)
            forcing = (1.5 * first - 0.5 * second) * level + 2 * (second - first) * ramp
            state = np.exp(-z) * state + length * drive * forcing
            fields[i + 1, free] = modes @ state / root
        fields[:, ~free] = self.unit * self.signal.at(times)[:, None]
        fluxes, wanted = -fields @ self.cooling, np.searchsorted(times, self.times)
        entering = self.signal.at(times) * self.drive[free].sum() - fields[:, free] @ self.tie[free]
        return fields[wanted], fluxes[wanted], np.ptp(fields), max(np.abs(fluxes).max(), np.abs(entering).max())
