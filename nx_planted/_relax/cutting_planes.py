"""Cutting planes inside ADMM, for one piece of the partition program.

A solve goes on from that of the plain program. Each round adds the most violated triangles to
ADMM's box, drops the idle ones, and takes a few steps.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import indicators, lift, singletons
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._relax import admm
from nx_planted._relax.cut_box import CutBox
from nx_planted._relax.cut_pool import CutPool
from nx_planted._relax.partition_program import Relaxation, ScaledProgram, program_near
from nx_planted._relax.program import Measures, bound_at, measure, prove_shift
from nx_planted._relax.restricted_box import RestrictedBox
from nx_planted._relax.spectral_sets import Point
from nx_planted._relax.stars import violated_stars
from nx_planted._relax.stopping import CHECK_EVERY, PROOF_MARGIN, StoppingRule
from nx_planted._relax.triangles import violated_triangles

# A round adds at most this many triangles for each node. About 30 stay active.
FRESH_PER_NODE = 50

# A triangle counts as violated above the tolerance, and always above this.
CLEAR_VIOLATION = 1e-3

# Triangles along a link are the ones that pay. Below this many violated ones for each node,
# the next round looks at all the others too.
FEW_PER_NODE = 2

# Stars that are grown at each centre in a round, and the violation that pays for their length.
STAR_TRIES, LEAST_STAR_VIOLATION = 10, 0.02

# Triangles bring new multipliers, which a high rho moves faster. With stars the solution is close
# to a partition, where a lower one is better.
TRIANGLE_RHO, STAR_RHO = 3.0, 0.7

# ADMM stalls at a tolerance of about this many times the rounding error of its cost.
LEAST_TOL_PER_ERROR = 10

# The gap gets this share of the tolerance: each round lowers the optimum that is being estimated.
GAP_SHARE = 0.25

# A proof costs a full projection, so the iterations must grow by this factor between two.
PROOF_SPACING = 1.2

# A bound is also proved after this many iterations and at each doubling, in case time runs out.
FIRST_CHECKPOINT = 80

# The counted work of a cut's coefficient in one sweep and in one renewal, and of a pair of nodes
# for each anchor and each try in the searches.
SWEEP_WORK, RENEWAL_WORK, TRIANGLE_WORK, STAR_WORK = 250, 5_000, 20, 600

# Cuts crowd the spectrum near zero, so this many more eigenvectors than the rank are tracked.
SPARE_VECTORS = 12


@dataclass(frozen=True)
class DualPoint:
    """A proved bound, and what a feasible Y loses against it.

    <C, Y> <= bound - <slack, Y - offset J> - sum over pairs of (max(r, 0) - r Y_ij), where r
    is the pair's reduced cost, and `slack` is positive semidefinite.
    """

    bound: float
    slack: Floats
    reduced_costs: Floats
    cuts: CutPool


class CuttingPlanes:
    """The solve of one piece, which can be resumed. `relaxation` is valid at any time.

    `optimum` is an estimate of how low the bound can go.
    """

    def __init__(
        self, plain: Relaxation, scaled: ScaledProgram, run: Run, cuts: CutPool | None = None
    ) -> None:
        """Go on from the state of `scaled`, and from any `cuts` that belong to that state."""
        self.relaxation, self.optimum = plain, -math.inf
        self._scaled, self._run, self._state = scaled, run, scaled.state
        self._rule, self._checkpoint = StoppingRule(), FIRST_CHECKPOINT
        self._steps, self._work, self._searches_all, self._has_stars = 0, 0.0, False, False
        self._proved = math.inf
        self._proof: tuple[Floats, float, CutPool] | None = None  # a slack, its shift and its cuts

        scaled.cone.keep_spare(SPARE_VECTORS)
        if cuts is None:
            self._state.scale_rho(TRIANGLE_RHO / self._state.rho)
        self._state.feedback = None  # cuts hold whole rows of Y, which makes it unstable
        self._hold((cuts or CutPool()).scaled(1 / scaled.unit))
        self._program.box.project(self._state.unboxed, self._state.boxed)

    def can_reach(self, tol: float) -> bool:
        """Whether the solve's precision is enough for this tolerance."""
        return tol > LEAST_TOL_PER_ERROR * self._scaled.cost_error

    def add_stars(self) -> None:
        """From now on, add stars of more than two leaves too. They often close the whole gap."""
        if not self._has_stars:
            self._state.scale_rho(STAR_RHO / self._state.rho)
            self._has_stars, self._rule = True, StoppingRule()

    def tighten(self, tol: float, budget: float, steps: int = 0) -> None:
        """Go on until the bound is within `tol` of the optimum, or `budget` more work is spent.

        If `steps` is given, it takes no more than those, beside the one for its proof.
        """
        monitor, start, status = self._run.monitor, self._work, None
        if admm.step_work(self._program) > budget or not monitor.proceed("cuts"):
            report = replace(self.relaxation.report, status=self._limit())
            self.relaxation = replace(self.relaxation, report=report, work=0.0)
            return
        last_step, last_work = self._steps + (steps or admm.MAX_ITERATIONS), start + budget
        allowed = GAP_SHARE * tol / self._scaled.unit
        while status is None:
            self._separate(min(tol, CLEAR_VIOLATION))
            point, measures = self._advance(min(CHECK_EVERY, last_step - self._steps))
            target = self._estimate_optimum(measures) + allowed
            must_stop = monitor.timed_out or self._steps >= last_step or self._work > last_work
            if must_stop or self._is_proof_due(measures.bound + PROOF_MARGIN * allowed, target):
                if not monitor.timed_out:  # a missed eigenvector would cost the bound dearly
                    self._scaled.cone.make_next_exact()
                    point, measures = self._advance(1)
                self._prove(measures, PROOF_MARGIN * allowed)
                if self._proved < target:
                    status = Status.CONVERGED
                elif must_stop or monitor.timed_out:
                    status = self._limit()
        bound = min(self._scaled.unscale(self._proved), self.relaxation.bound)
        report = SolverReport("cuts", status, self._state.iteration, measures.primal, measures.dual)
        self.relaxation = Relaxation(self._scaled.embed(point), bound, report, self._work - start)

    def dual_point(self) -> DualPoint | None:
        """The best that has been proved with cuts, in the unit of C."""
        if self._proof is None:
            return None
        (slack, shift, cuts), scale = self._proof, self._scaled.box.scale.astype(np.float64)
        units, n = self._scaled.unit * np.outer(scale, scale), len(scale)
        slack = np.tril(slack).astype(np.float64)  # the triangle that was factored
        slack += np.tril(slack, -1).T
        gains = np.tril(2 * (self._program.cost + slack) * units, -1)
        slack += shift * np.eye(n)
        bound = self._scaled.unscale(self._proved)
        return DualPoint(bound, slack * units, gains + gains.T - cuts.prices(n), cuts)

    def contracted(
        self, dual: DualPoint, parts: Labels, cost: Floats, labels: Labels, tol: float
    ) -> "CuttingPlanes":
        """A solve near this one, of the `cost` between `parts`, which `labels` partitions."""
        members, cuts = indicators(parts), dual.cuts.merged(parts)
        rows = self.relaxation.embedding[lift(singletons(len(parts)), parts, len(cost))]
        slack = members.T @ (members.T @ dual.slack).T
        # A cut that has collapsed leaves a multiplier of Y_ij <= 1, which ADMM keeps in the slack.
        excess = np.maximum(cost + slack - cuts.prices(len(cost)) / 2, 0)
        slack += np.diag(excess.sum(axis=1)) - excess
        offset, rng = self._scaled.box.offset, self._run.rng
        scaled = program_near(cost, labels, offset, rows, slack, STAR_RHO, tol, rng)
        unsolved = replace(self.relaxation, embedding=rows, bound=math.inf)
        return CuttingPlanes(unsolved, scaled, self._run, cuts)

    def _hold(self, cuts: CutPool) -> None:
        self._box = CutBox(self._scaled.box, cuts, self._state.rho)
        self._program = self._scaled.program
        if isinstance(self._program.box, RestrictedBox):
            self._program.box.inner = self._box
        else:
            self._program = replace(self._program, box=self._box)

    def _separate(self, least: float) -> None:
        """Renew the box with the cuts that Z violates most."""
        box, n = self._scaled.box, len(self._state.boxed)
        y = self._state.boxed / box.scale
        y /= box.scale[:, None]
        y += box.offset
        # A violated triangle has a side above a half at its centre.
        anchors = y > 0.5 if self._searches_all else self._program.cost > 0
        triangles, violations = violated_triangles(y, anchors, least, self._run)
        self._searches_all = not self._searches_all and len(triangles) < FEW_PER_NODE * n
        if (most := FRESH_PER_NODE * n) < len(triangles):
            triangles = triangles[np.argpartition(violations, -most)[-most:]]
        self._work += TRIANGLE_WORK * n * np.count_nonzero(anchors)
        fresh = [triangles]
        if self._has_stars:
            fresh.append(violated_stars(y, STAR_TRIES, LEAST_STAR_VIOLATION, self._run))
            self._work += STAR_WORK * STAR_TRIES * n * n
        self._hold(self._box.cuts.renewed(fresh))
        self._work += RENEWAL_WORK * self._box.size

    def _advance(self, steps: int) -> tuple[Point, Measures]:
        """Take this many steps, or at least one if time runs out, and measure the last."""
        program, state = self._program, self._state
        unprojected = np.empty_like(state.boxed)
        for _ in range(steps):
            self._work += admm.step_work(program)
            point = admm.step(program, state, unprojected)
            self._work += SWEEP_WORK * self._box.sweeps * self._box.size
            self._steps += 1
            if not self._run.monitor.proceed("cuts"):
                break
        return point, measure(program, point, unprojected, state.boxed, state.unboxed, state.rho)

    def _estimate_optimum(self, measures: Measures) -> float:
        """The value less its expected fall, in the program's unit. Also updates `optimum`."""
        drift = self._rule.drift(measures.value, self._steps)
        self._rule.checks.append((self._steps, measures.value))
        optimum = max(measures.value - drift, self._program.attained)
        self.optimum = self._scaled.unscale(optimum)
        return optimum

    def _is_proof_due(self, estimate: float, target: float) -> bool:
        is_promising = estimate < target and self._steps >= self._rule.next_proof
        return is_promising or self._steps >= self._checkpoint

    def _prove(self, measures: Measures, margin: float) -> None:
        """Prove a bound from these measures, and keep its dual point if it is the best."""
        self._rule.next_proof = int(PROOF_SPACING * self._steps)
        self._checkpoint = max(2 * self._steps, self._checkpoint)
        shift = prove_shift(self._program, measures, margin, True, self._run.monitor)
        if (bound := bound_at(self._program, measures, shift)) < self._proved:
            cuts = self._box.cuts.scaled(self._scaled.unit)
            self._proved, self._proof = bound, (measures.slack, shift, cuts)

    def _limit(self) -> Status:
        return Status.TIME_LIMIT if self._run.monitor.timed_out else Status.ITERATION_LIMIT
