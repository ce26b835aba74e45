"""Images as networks of conductances, and their properties by means that share nothing with the program."""

import itertools

import numpy as np
from hard_problems import eliminate


def random_image(seed, contrast=12):
    """Its labels, their conductivities and a voxel's size. Most have an insulator, and so closed pores."""
    random = np.random.default_rng(seed)
    dims = random.integers(2, 4)
    shape = random.integers(1, 15 if dims == 2 else 7, dims)
    count = random.integers(2, 5)
    grain = random.integers(1, 3)
    image = random.choice(count, shape, p=random.dirichlet([3] * count))[
        np.ix_(*(np.arange(n) // grain for n in shape))
    ]
    values = 10 ** random.uniform(-6, 6) * 10 ** -(contrast * random.choice([0, 0, 1, random.random()], count))
    values[0] *= random.random() < 0.3
    return image.astype(np.uint8), values, 10 ** random.uniform(-6, 3) * random.uniform(0.4, 1, dims)


class Voxels:
    """Axes are numbered x first. A face on a periodic side is marked as one that wraps."""

    def __init__(self, conductivity, spacing, periodic=()):
        self.k, self.spacing = conductivity.ravel().astype(np.longdouble), np.array(spacing, float)
        self.nodes = np.arange(self.k.size).reshape(conductivity.shape)
        self.lengths, self.volume = self.spacing * conductivity.shape[::-1], self.spacing.prod()
        self.weights = np.zeros((self.k.size,) * 2, np.longdouble)
        self.faces = []
        for axis, step in enumerate(self.spacing):
            low, high = self.nodes.ravel(), np.roll(self.nodes, -1, -1 - axis).ravel()
            wraps = np.isin(low, self.side(axis, -1))
            total = self.k[low] + self.k[high]
            weight = 2 * self.k[low] * self.k[high] / np.where(total > 0, total, 1) * self.volume / step**2
            weight[wraps] *= axis in periodic
            self.faces.append((low, high, weight, wraps))
            np.add.at(self.weights, (low, high), weight)
        self.weights += self.weights.T
        np.fill_diagonal(self.weights, 0)
        self.parts = self.nodes.ravel()
        while (least := np.where(self.weights > 0, self.parts, self.parts[:, None]).min(1)).sum() < self.parts.sum():
            self.parts = np.minimum(self.parts, least)

    def side(self, axis, end):
        return np.take(self.nodes, end, -1 - axis).ravel()

    def to_side(self, axis, end, cells=0.5):
        """Each node's conductance to a plane that many cells beyond its centre."""
        return (
            np.isin(self.nodes.ravel(), self.side(axis, end)) * self.k * self.volume / self.spacing[axis] ** 2 / cells
        )

    def solve(self, leak, inflow):
        """A part that nothing drains is held at its first node."""
        floating = (self.parts == self.nodes.ravel()) & ~np.isin(self.parts, self.parts[leak > 0])
        return eliminate(self.weights, leak + floating * (self.weights.sum(1) + (self.weights.sum(1) == 0)), inflow)

    def held(self, axis):
        inlet, outlet = self.to_side(axis, 0), self.to_side(axis, -1)
        return float(outlet @ self.solve(inlet + outlet, inlet) * self.lengths[axis] ** 2 / self.lengths.prod())

    def falls(self, axis):
        """Of the cell problem along an axis, across the faces along each."""
        low, high, weight, wraps = self.faces[axis]
        inflow = np.zeros_like(self.k)
        np.add.at(inflow, high, weight * wraps)
        np.add.at(inflow, low, -weight * wraps)
        u = self.solve(np.zeros_like(self.k), inflow)
        return [u[low] - u[high] + wraps * (other == axis) for other, (low, high, _, wraps) in enumerate(self.faces)]

    def tensor(self):
        falls = np.array([self.falls(axis) for axis in range(len(self.spacing))]) * self.lengths[:, None, None]
        weights = np.array([weight for _, _, weight, _ in self.faces])
        return np.einsum("iaf,jaf,af->ij", falls, falls, weights).astype(float) / self.lengths.prod()

    def electrode(self, axis):
        """From the impedance at a low frequency, with a capacitor behind half a voxel on each wetted face."""
        pores, best = (self.k > 0).reshape(self.nodes.shape), float(self.k.max())
        inlet = self.to_side(axis, 0, 1).astype(float)
        admittance = np.zeros(self.k.size, complex)
        frequency = 1e-5 * best * self.spacing.min() / self.k.size**2 / self.spacing.max() ** 2
        for other, end in itertools.product(range(pores.ndim), (0, -1)):
            walls = ~np.roll(pores, 1 if end == 0 else -1, -1 - other).ravel()
            walls[self.side(other, end)] = (other, end) != (axis, 0)
            step = self.spacing[other]
            admittance += walls * pores.ravel() * self.volume / step / (step / 2 / best + 1 / (1j * frequency))
        wet = np.isin(self.parts, self.parts[inlet > 0])
        if not wet.any():
            return None
        matrix = (np.diag(self.weights.sum(1)) - self.weights).astype(float) + np.diag(inlet + admittance)
        drop = np.linalg.solve(matrix[np.ix_(wet, wet)], admittance[wet])
        resistance = 3 * (1 / (inlet[wet] @ drop)).real
        section = self.lengths.prod() / self.lengths[axis]
        return pores.mean() * resistance * best * section / (self.lengths[axis] + 2 * self.spacing[axis])


def morphology(image, spacing, periodic):
    """The areas by pair of labels; the triple edges' length, and their share of all edges."""

    def sides(array, axis):
        return (
            (array, np.roll(array, -1, axis)) if periodic else (np.delete(array, -1, axis), np.delete(array, 0, axis))
        )

    volume, areas, length, triple, edges = np.prod(spacing), np.zeros((256, 256)), 0, 0, 0
    for axis, step in enumerate(spacing[::-1]):
        np.add.at(areas, sides(image, axis), volume / step)
    for one, other in itertools.combinations(range(image.ndim), 2):
        around = np.sort([corner for half in sides(image, one) for corner in sides(half, other)], 0)
        count = np.count_nonzero(np.count_nonzero(np.diff(around, axis=0), axis=0) >= 2)
        length += count * volume / spacing[::-1][one] / spacing[::-1][other]
        triple, edges = triple + count, edges + around[0].size
    return areas + areas.T, length, triple / max(edges, 1)
