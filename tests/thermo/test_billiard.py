import numpy as np
import pytest

from enzemble.polytope.billiard import Billiard


def glide(position, velocity, duration, constraints, limits, rebound):
    billiard = Billiard(constraints, rebound)
    end, final, ok = billiard.glide(position.T.copy(), velocity.T.copy(), duration, limits[:, None])
    return end.T, final.T, ok


def test_a_ball_in_a_box_folds_its_straight_path():
    rng = np.random.default_rng(0)
    start, velocity, duration = rng.random((50, 5)), rng.normal(size=(50, 5)), rng.uniform(0, 9, 50)
    constraints = np.vstack([np.eye(5)[1:4], -np.eye(5)[1:4]])
    end, final, ok = glide(start, velocity, duration, constraints, np.repeat([1.0, 0.0], 3), constraints)
    straight = start + duration[:, None] * velocity
    constrained = constraints.any(axis=0)
    assert ok.all()
    assert end == pytest.approx(np.where(constrained, 1 - np.abs(straight % 2 - 1), straight), abs=1e-10)
    assert final == pytest.approx(np.where(constrained & (straight % 2 > 1), -velocity, velocity))


def test_flight_under_a_mass_matrix_keeps_energy_and_retraces_itself():
    rng = np.random.default_rng(1)
    constraints = np.pad(rng.normal(size=(40, 6)), ((0, 0), (0, 10)))
    root = rng.normal(size=(16, 16))
    mass = root @ root.T + np.eye(16)
    table = constraints, np.ones(40), constraints @ np.linalg.inv(mass)
    start, velocity, duration = np.zeros((30, 16)), rng.normal(size=(30, 16)), np.ones(30)
    end, final, ok = glide(start, velocity, duration, *table)
    assert ok.all() and np.all(end @ constraints.T <= 1 + 1e-9) and not np.allclose(final, velocity)
    assert np.sum(final @ mass * final, axis=1) == pytest.approx(np.sum(velocity @ mass * velocity, axis=1))
    assert glide(end, -final, duration, *table)[0] == pytest.approx(start, abs=1e-6)


def test_endless_or_undefined_flights_are_flagged():
    constraints, velocity = np.array([[1.0], [-1.0]]), np.array([[1.0], [1e9], [np.nan]])
    assert glide(np.zeros((3, 1)), velocity, np.ones(3), constraints, np.ones(2), constraints)[
        2
    ].tolist() == [1, 0, 0]


def test_without_constraints_flight_is_straight():
    none = np.zeros((0, 2))
    end, _, ok = glide(np.zeros((1, 2)), np.ones((1, 2)), np.array([3.0]), none, np.zeros(0), none)
    assert ok.all() and end.tolist() == [[3, 3]]
