import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daq.cycles import CHUNK, measure, work


def test_elastic_perfectly_plastic_loop():
    loop = measure([0.04, 0.02, -0.04, -0.02, 0.04], [100, -100, -100, 100, 100])
    assert (loop.energy, loop.stiffness) == pytest.approx((12, 2500))
    assert loop.damping == pytest.approx(0.477465, abs=1e-6)


def test_a_peak_is_the_largest_deformation_and_its_load_is_that_on_arrival():
    loop = measure([0, 1, 2, 2, 2, -1, 0], [0, 9, 8, 7, 6, -5, 0])
    assert (loop.x_max, loop.y_at_x_max, loop.y_max) == (2, 8, 9)
    assert (loop.x_min, loop.y_at_x_min, loop.y_min) == (-1, -5, -5)


def test_missing_samples_are_passed_over():
    assert measure([0, math.nan, 1, 2], [0, 5, math.nan, 2]).energy == 2
    assert math.isnan(measure([], []).energy)
    assert math.isnan(measure([1, 1], [0, 0]).stiffness)
    assert math.isnan(measure([1, 1], [0, 0]).damping)


def test_noise_does_not_inflate_a_held_peak():
    x = np.minimum(np.linspace(0, 3, 30_000), 1) + np.random.default_rng(0).normal(0, 0.01, 30_000)
    assert x.max() > 1.03
    assert measure(x, x, noise=0.01).x_max == pytest.approx(1, abs=0.001)


@given(st.sampled_from([2, 3, CHUNK, CHUNK + 1, CHUNK + 2, 2 * CHUNK + 1]), st.integers(0, 99))
def test_work_is_the_trapezoid_rule(count, seed):
    x, y = np.random.default_rng(seed).normal(size=(2, count))
    assert work(x, y) == pytest.approx(np.trapezoid(y, x))
