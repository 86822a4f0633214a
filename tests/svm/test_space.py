from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lodeflow.svm.linear import LinearSpace
from lodeflow.svm.space import Kernel, Space, Terms
from tests.naive import svm as naive

KERNELS = [
    Kernel("rbf", 0.7, 0.0, 3),
    Kernel("rbf", 40.0, 0.0, 3),
    Kernel("poly", 0.5, 1.0, 3),
    Kernel("poly", 2.0, -0.5, 0),
    Kernel("sigmoid", 0.3, -1.0, 3),
    Kernel("sigmoid", 90.0, 0.5, 3),
]
FORMATS = st.sampled_from([np.array, sparse.csr_array])


def value(kernel, left, right):
    return Space(kernel, np.array([left], float)).values(np.array([right], float)).item()


def test_worked_kernel_values():
    assert value(Kernel("poly", 1.0, 0.0, 2), [1, 2], [2, 1]) == 16
    for sigma, expected in (1, 0.1353), (2, 0.6065):
        kernel = Kernel("rbf", 1 / (2 * sigma**2), 0.0, 3)
        assert value(kernel, [0, 0], [0, 2]) == pytest.approx(expected, abs=5e-5)


@given(naive.tables(300), st.sampled_from(KERNELS), FORMATS, FORMATS)
def test_values_and_sums_follow_the_definitions(table, kernel, own_format, other_format):
    points, random = table
    sources, targets = np.split(points, [random.integers(1, len(points))])
    space, expected = (
        Space(kernel, own_format(sources)),
        naive.kernel_matrix(sources, targets, *kernel),
    )
    embedded = space.embed(other_format(targets))
    assert np.allclose(space.values(other_format(targets)), expected, rtol=1e-11, atol=1e-12)
    misses = np.abs(space.values(other_format(targets), single=True) - expected)
    assert (misses <= space.single_errors(embedded.double.halves)).all()

    picked, wanted = (random.permutation(len(rows))[::2].copy() for rows in (sources, targets))
    weights = random.normal(size=(3, len(picked)))
    groups = np.sort([0, *random.integers(0, len(picked) + 1, 2), len(picked)])
    sums = space.sums_at(Terms(picked, weights, groups), embedded, wanted, single=False)
    parts = [weights[:, a:b] @ expected[np.ix_(picked[a:b], wanted)] for a, b in pairwise(groups)]
    assert np.allclose(sums, np.concatenate(parts), atol=1e-9)


@given(naive.tables(100), FORMATS)
def test_linear_sums_agree_with_the_linear_block(table, own_format):
    points, random = table
    space, rows = (
        LinearSpace(Kernel("linear", 0.0, 0.0, 1), own_format(points)),
        np.arange(len(points)),
    )
    weights, centred = random.normal(size=len(rows)), points - space.centre
    assert np.allclose(space.block(rows, False)[:, : len(rows)], centred @ centred.T)
    assert np.allclose(space.sums(rows, weights, rows, False), centred @ centred.T @ weights)


@pytest.mark.parametrize("zeros", [0, 30])
def test_near_points_far_from_the_others_keep_their_digits(zeros):
    points = np.c_[np.random.default_rng(0).normal(size=(90, 2)), np.zeros((90, zeros))]
    points[:30, 0] += 1e8
    kernel = Kernel("rbf", 0.5, 0.0, 3)
    expected = naive.kernel_matrix(points, points, *kernel)
    assert np.allclose(Space(kernel, points).values(points), expected, rtol=0, atol=1e-7)
