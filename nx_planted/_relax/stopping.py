"""When ADMM stops: once a proved bound is close to an estimate of the optimum."""

import math
from dataclasses import dataclass

from nx_planted._core.monitor import Monitor
from nx_planted._core.report import Status
from nx_planted._relax.program import Measures, Program, prove_bound

# Iterations between two checks, since a check costs about as much as an iteration.
CHECK_EVERY = 10

# The gap gets this share of the tolerance, and the error of the estimated optimum the rest.
GAP_SHARE = 0.65

# A falling value is taken to go on at its present rate for this share of the solve's age.
DRIFT_HORIZON = 0.6

# A proof is tried once the estimated bound is this share of the tolerance below its target.
PROOF_MARGIN = 0.1

# The proof may use this share of the margin, which leaves the rest for rounding error.
USABLE_MARGIN = 0.9

# A proof is a factorisation, so after a failure the iterations must grow by this factor.
PROOF_SPACING = 1.1


@dataclass
class StoppingRule:
    """The rule's memory: the value at the last check, and the first iteration for a proof."""

    last_value: float = math.inf
    next_proof: int = 0

    def drift(self, value: float, age: float) -> float:
        """How much further the value is expected to fall; infinite before the first check.

        It falls at a rate in proportion to rho, so `age` weights each iteration by its rho.
        """
        return max(self.last_value - value, 0) * DRIFT_HORIZON * age / CHECK_EVERY

    def judge(
        self,
        program: Program,
        measures: Measures,
        drift: float,
        iteration: int,
        tol: float,
        goal: float,
        must_stop: bool,
        monitor: Monitor,
    ) -> tuple[float, Status | None]:
        """A proved bound and the reason to stop, which is None if the solve should go on."""
        optimum = max(measures.value - drift, program.attained)
        close_enough = optimum + GAP_SHARE * tol
        target = max(close_enough, goal)
        is_promising = measures.bound < max(close_enough - PROOF_MARGIN * tol, goal)
        is_proof_due = is_promising and iteration >= self.next_proof
        if iteration % CHECK_EVERY == 0:  # a stop between two checks must leave no trace
            self.last_value = measures.value
            if is_proof_due:
                self.next_proof = int(PROOF_SPACING * iteration)
        if not is_proof_due and not must_stop:
            return math.inf, None

        margin = min(target - measures.bound, tol) if is_promising else PROOF_MARGIN * tol
        bound = prove_bound(program, measures, USABLE_MARGIN * margin, must_stop, monitor)
        if bound < target:
            return bound, Status.CERTIFIED if bound < goal else Status.CONVERGED
        if must_stop:
            return bound, Status.TIME_LIMIT if monitor.timed_out else Status.ITERATION_LIMIT
        return bound, None
