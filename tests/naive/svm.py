"""Kernels from their definitions, and the textbook's SMO on a whole kernel matrix."""

import numpy as np
from hypothesis import strategies as st


def kernel_matrix(left, right, name, gamma=1.0, coef0=0.0, degree=3):
    if name == "rbf":
        return np.exp(-gamma * np.array([np.square(right - row).sum(axis=1) for row in left]))
    dots = left @ right.T
    if name == "poly":
        return (gamma * dots + coef0) ** degree
    return np.tanh(gamma * dots + coef0) if name == "sigmoid" else dots


class Dual:
    """Minimise a·Q·a / 2 + linear·a, where 0 <= a <= costs and signs·a = 0."""

    def __init__(self, kernel, signs, linear, costs):
        self.quadratic = kernel * np.outer(signs, signs)
        self.signs, self.linear, self.costs = signs, linear, costs

    @classmethod
    def of_classes(cls, kernel, signs, costs):
        return cls(kernel, signs, -np.ones(len(signs)), costs)

    @classmethod
    def of_values(cls, kernel, values, costs, epsilon):
        """Each row has two multipliers: for lying above the tube, and for lying below it."""
        signs = np.repeat([1.0, -1.0], len(values))
        linear = epsilon - signs * np.tile(values, 2)
        return cls(np.tile(kernel, (2, 2)), signs, linear, np.tile(costs, 2))

    def objective(self, alphas):
        return -(alphas @ self.quadratic @ alphas / 2 + self.linear @ alphas)

    def worst_pair(self, alphas):
        """The pair that violates the KKT conditions most, and by how much."""
        slopes = -self.signs * (self.quadratic @ alphas + self.linear)
        can_grow, can_shrink = alphas < self.costs, alphas > 0
        ups = np.where(np.where(self.signs > 0, can_grow, can_shrink), slopes, -np.inf)
        downs = np.where(np.where(self.signs > 0, can_shrink, can_grow), slopes, np.inf)
        return ups.argmax(), downs.argmin(), ups.max() - downs.min()

    def solve(self, tolerance=1e-6):
        alphas = np.zeros(len(self.signs))
        while (worst := self.worst_pair(alphas))[2] > tolerance:
            pair = list(worst[:2])
            direction = self.signs[pair] * [1, -1]
            curvature = direction @ self.quadratic[np.ix_(pair, pair)] @ direction
            room = np.where(direction > 0, self.costs[pair] - alphas[pair], alphas[pair])
            alphas[pair] += min(worst[2] / max(curvature, 1e-12), *room) * direction
            alphas = alphas.clip(0, self.costs)
        return alphas


@st.composite
def tables(draw, most_rows, widths=(1, 2, 5, 13, 70, 300)):
    """Smooth points, points on a grid (with duplicates), or mostly zeros."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = int(random.integers(4, most_rows)), draw(st.sampled_from(widths))
    points = random.normal(size=shape)
    match draw(st.sampled_from(["smooth", "grid", "sparse"])):
        case "grid":
            points = points.round()
        case "sparse":
            points *= random.random(shape) < np.r_[0.9, np.full(shape[1] - 1, 0.15)]
    return points / shape[1] ** 0.5, random
