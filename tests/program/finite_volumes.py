"""The scheme as the manual states it, as a dense matrix. It shares nothing with the program."""

import numpy as np

SIDES = [f"{axis}_{end}" for axis in "xyz" for end in ("min", "max")]


class RandomProblem:
    """Every field varies, and each side is of a drawn kind. The arrays are saved in the current folder."""

    def __init__(self, seed, cells=False):
        self.cells = cells
        self.random = random = np.random.default_rng(seed)
        self.dims = 2 + seed % 2
        self.points = random.integers(1 if cells else 3, 10 if self.dims == 2 else 6, self.dims)
        self.shape = tuple(self.points[::-1])
        self.size = random.uniform(0.5, 2, self.dims)
        self.periodic = [False, *(random.random(self.dims - 1) < 0.3)]
        self.files = 0
        self.text = f"[grid]\n{'cells' if cells else 'points'} = {self.points.tolist()}\n"
        self.text += f"size = {self.size.tolist()}\n[equation]\n"
        self.conductivity = self.add_field("conductivity", 0.2, 5, uniform=seed % 3 == 0)
        self.capacity = self.add_field("capacity", 1, 3, uniform=seed % 5 == 0)
        self.source = self.add_field("source", -9, 9)
        self.initial = self.add_field("initial", -1, 1)
        self.assemble_faces()
        self.add_sides()
        self.add_region()

    def saved(self, array):
        self.files += 1
        np.save(f"{self.files}.npy", array)
        return f'{{ file = "{self.files}.npy" }}'

    def add_field(self, key, low, high, uniform=False):
        values = np.full(self.shape, 0.7) if uniform else self.random.uniform(low, high, self.shape)
        self.text += f"{key} = {0.7 if uniform else self.saved(values)}\n"
        return values.ravel()

    def assemble_faces(self):
        self.nodes = np.arange(np.prod(self.shape)).reshape(self.shape)
        self.spacing = self.size / (self.points - 1 + (np.array(self.periodic) | self.cells))
        self.widths = []
        for axis, position in enumerate(np.indices(self.shape)[::-1]):
            on_wall = np.isin(position, (0, self.points[axis] - 1)) & (not self.periodic[axis] and not self.cells)
            self.widths.append((self.spacing[axis] * np.where(on_wall, 0.5, 1)).ravel())
        self.volume = np.prod(self.widths, axis=0)
        self.matrix = np.zeros((self.nodes.size, self.nodes.size))
        self.inflow = self.source * self.volume
        for axis in range(self.dims):
            for one, other in zip(self.nodes.ravel(), np.roll(self.nodes, -1, -1 - axis).ravel(), strict=True):
                if other > one or (self.periodic[axis] and other != one):
                    mean = 2 / (1 / self.conductivity[one] + 1 / self.conductivity[other])
                    conductance = mean * self.volume[one] / self.widths[axis][one] / self.spacing[axis]
                    self.matrix[np.ix_([one, other], [one, other])] += conductance * np.array([[1, -1], [-1, 1]])

    def add_sides(self):
        self.text += "[boundary]\n" + "".join(f'{"xyz"[a]} = "periodic"\n' for a in np.flatnonzero(self.periodic))
        self.open_sides = {}
        total, count = np.zeros(self.nodes.size), np.zeros(self.nodes.size)
        for side, name in enumerate(SIDES[: 2 * self.dims]):
            if self.periodic[side // 2]:
                continue
            face = np.take(self.nodes, -(side % 2), -1 - side // 2)
            nodes, (first, second) = face.ravel(), self.random.uniform(0.5, 3, (2, *face.shape))
            area = (self.volume / self.widths[side // 2])[nodes]
            half_cell = 2 * self.conductivity[nodes] / self.spacing[side // 2] if self.cells else np.inf
            kind = self.random.integers(3)
            if kind == 0:
                self.text += f"{name} = {{ value = {self.saved(first)} }}\n"
                if not self.cells:
                    total[nodes] += first.ravel()
                    count[nodes] += 1
                    continue
                inflow, leak = area * half_cell * first.ravel(), area * half_cell
            elif kind == 1:
                self.text += f"{name} = {{ flux = {self.saved(first)} }}\n"
                inflow, leak = area * first.ravel(), 0 * area
            else:
                self.text += f"{name} = {{ transfer = {self.saved(first)}, ambient = {self.saved(second)} }}\n"
                leak = area / (1 / first.ravel() + 1 / half_cell)
                inflow = leak * second.ravel()
            self.open_sides[name] = nodes, inflow, leak
            self.inflow[nodes] += inflow
            self.matrix[nodes, nodes] += leak
        self.held = count > 0
        self.initial = np.where(self.held, total / np.maximum(count, 1), self.initial)

    def add_region(self):
        inside = self.nodes == self.random.choice(self.nodes.ravel())
        inside |= self.random.random(self.shape) < 0.05
        self.text += f'[[fixed]]\nname = "spots"\nwhere = {self.saved(inside)}\nvalue = -2\n'
        self.region = inside.ravel()
        self.held |= self.region
        self.initial[self.region] = -2

    def steady(self):
        free, field = ~self.held, np.where(self.held, self.initial, 0)
        field[free] = np.linalg.solve(self.matrix[np.ix_(free, free)], (self.inflow - self.matrix @ field)[free])
        return field

    def stepped(self, step, steps):
        field = self.initial.copy()
        for _ in range(steps):
            field += ~self.held * step * (self.inflow - self.matrix @ field) / (self.capacity * self.volume)
        return field

    def stepped_implicitly(self, step, steps):
        """By Alexander's diagonally implicit Runge-Kutta method of two stages."""
        share, field = 1 - np.sqrt(0.5), self.initial.copy()
        per_mass = ~self.held / (self.capacity * self.volume)
        stage = np.eye(field.size) + share * step * per_mass[:, None] * self.matrix

        def slope(start):
            return np.linalg.solve(stage, per_mass * (self.inflow - self.matrix @ start))

        for _ in range(steps):
            field += (1 - share) * step * slope(field)
            field += share * step * slope(field)
        return field

    def fluxes(self, field):
        """Of the sides that are not held, and of the region."""
        found = {name: np.sum(inflow - leak * field[nodes]) for name, (nodes, inflow, leak) in self.open_sides.items()}
        return found | {"spots": np.sum((self.matrix @ field - self.inflow)[self.region])}
