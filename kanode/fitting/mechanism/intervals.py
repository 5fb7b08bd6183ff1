"""Intervals by profile likelihood.

A constant is moved away from its best value, with all the others refitted, until the loss has
risen by more than noise would explain. Where the loss is a parabola that is the usual interval
from the standard error, and one solve confirms it. Elsewhere it is lopsided, or has no end.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.mechanism.descent import descend
from kanode.fitting.mechanism.solution import Solution
from kanode.fitting.thresholds.mechanism import DESCENT, VERDICT, Effort

NORMAL = float(ndtri((1 + VERDICT.confidence) / 2))  # 1.96


class Point(NamedTuple):
    """On a profile."""

    distance: float  # From the best value, in the coordinates of a descent.
    height: float  # The root of the rise in the loss, as a share of its height at the end.
    places: Array  # All the unknowns, in those coordinates.


class Profiles:
    """
    Attributes:
        critical: The half-width of an interval, in units of the root of (JᵀJ)⁻¹.
        visited: The unknowns at each point that was found to fit about as well as the best.
    """

    def __init__(self, solution: Solution) -> None:
        self.solution, equations = solution, solution.equations
        self.box = solution.task.box(solution.freedom._replace(signs=True))
        self.variances = equations.variances(self.box.free)
        self.knees = self.box.knees(equations, solution.variance)
        quantile = stdtrit(max(solution.degrees, 1), (1 + VERDICT.confidence) / 2)
        is_exact = solution.trusts_given_errors
        self.critical = (NORMAL if is_exact else quantile) * math.sqrt(solution.variance)
        self.visited = [solution.unknowns]

    def interval(self, index: int, widening: float, follow: bool) -> tuple[float, float]:
        """For one unknown, with both arms widened. Without `follow`, the loss is a parabola."""
        value, low, high = self.solution.unknowns[index], self.box.low[index], self.box.high[index]
        half = self.critical * math.sqrt(self.variances[index])
        inflation = self.variances[index] * self.solution.equations.curvature[index]
        if not (inflation < VERDICT.flat and half < math.inf):
            return float(low), float(high)
        ends = np.array([value - half, value + half])
        if follow and half > VERDICT.linear * abs(value):
            ends = np.array([self._end(index, -half, low), self._end(index, half, high)])
        if widening > 1:
            ends = value + widening * (ends - value)
        return float(max(low, ends[0])), float(min(high, ends[1]))

    def _end(self, index: int, expected: float, bound: float) -> float:
        solution, knee, side = self.solution, self.knees[index], math.copysign(1, expected)
        value, places = solution.unknowns[index], np.arcsinh(solution.unknowns / self.knees)
        unit = np.arange(len(places)) == index
        heading = solution.equations.inverse_times(unit, self.box.free)
        heading /= np.hypot(solution.unknowns, self.knees)
        heading *= side / heading[index]

        room = side * (math.asinh(bound / knee) - places[index])
        furthest = min(room, VERDICT.profile_reach + max(0, -side * places[index]))
        distance = min(abs(math.asinh((value + expected) / knee) - places[index]), 1.0)
        inside, outside = Point(0.0, 0.0, places), None
        for _ in range(VERDICT.profile_steps):
            if inside.distance >= furthest:
                return float(bound)
            distance = min(distance, furthest)
            point = self._point(index, inside, heading, distance)
            if abs(point.height - 1) < VERDICT.profile_accuracy:
                distance /= point.height
                break
            if point.height > 1:
                outside = point
            else:
                heading = (point.places - inside.places) / (distance - inside.distance)
                inside = point
            distance = _next_distance(inside, outside)
            if outside and outside.distance < inside.distance * (1 + VERDICT.profile_accuracy):
                break
        return float(knee * math.sinh(places[index] + side * min(distance, room)))

    def _point(self, index: int, last: Point, heading: Array, distance: float) -> Point:
        solution, problem, rise = self.solution, self.solution.problem, self.critical**2
        places = last.places + (distance - last.distance) * heading.clip(-4, 4)
        unknowns = self.box.clip(self.knees * np.sinh(places.clip(-300, 300)))
        small = VERDICT.profile_accuracy * rise
        effort = Effort(DESCENT.quick.steps, small / solution.loss, small / solution.loss / 2)
        try:
            loss = problem.loss(unknowns, solution.score)
            if last.distance or abs(loss - solution.loss - rise) > small:
                box = self.box.holding(index, unknowns[index])
                enough = solution.loss + small
                unknowns, loss, _ = descend(problem, solution.score, box, unknowns, effort, enough)
        except SolveError:
            loss = math.inf
        height = math.sqrt(max(loss - solution.loss, 0) / rise)
        if height < 1 + VERDICT.profile_accuracy:
            self.visited.append(unknowns)
        return Point(distance, height, np.arcsinh(unknowns / self.knees))


def _next_distance(inside: Point, outside: Point | None) -> float:
    """Where a straight line reaches a height of one, within cautious limits."""
    if outside is None:
        return inside.distance / max(inside.height, 0.4)
    share = (1 - inside.height) / (outside.height - inside.height)
    return inside.distance + min(max(share, 0.25), 0.95) * (outside.distance - inside.distance)
