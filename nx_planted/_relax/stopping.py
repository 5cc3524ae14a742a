"""When ADMM stops: once a proved bound is close to an estimate of the optimum."""

import math
from dataclasses import dataclass, field

from nx_planted._core.monitor import Monitor
from nx_planted._core.report import Status
from nx_planted._relax.program import Measures, Program, prove_bound

# Iterations between two checks, since a check costs about as much as an iteration.
CHECK_EVERY = 10

# The gap gets this share of the tolerance, and the error of the estimated optimum the rest.
GAP_SHARE = 0.65

# A falling value is taken to go on at its present rate for this share of the clock so far.
DRIFT_HORIZON = 0.6

# That rate is measured over this share of the checks, or else a small oscillation would set it.
DRIFT_WINDOW = 0.15

# A proof is tried once the estimated bound is this share of the tolerance below its target.
PROOF_MARGIN = 0.1

# The proof may use this share of the margin, which leaves the rest for rounding error.
USABLE_MARGIN = 0.9

# A proof is a factorisation, so after a failure the iterations must grow by this factor.
PROOF_SPACING = 1.1

# A proof can come a little early. More failures than this point to a missed eigenvector.
HARMLESS_FAILURES = 1


@dataclass
class StoppingRule:
    """The rule's memory: the clock and the value at each check, and how the proofs have gone."""

    checks: list[tuple[float, float]] = field(default_factory=list)
    next_proof: int = 0
    failed_proofs: int = 0
    _suspects_misses: bool = False

    def prepare(self, program: Program, iteration: int) -> None:
        """Before this iteration: if its proof follows failed ones, ask for a better projection."""
        if self._suspects_misses and iteration % CHECK_EVERY == 0 and iteration >= self.next_proof:
            self._suspects_misses = False
            program.spectral_set.look_for_misses()

    def drift(self, value: float, clock: float) -> float:
        """How much further the value is expected to fall; infinite before the first check.

        It falls at a rate in proportion to rho, so the `clock` weights each iteration by its rho.
        """
        if not self.checks:
            return math.inf
        then, earlier_value = self.checks[-max(int(DRIFT_WINDOW * len(self.checks)), 1)]
        return max(earlier_value - value, 0) / (clock - then) * DRIFT_HORIZON * clock

    def judge(
        self,
        program: Program,
        measures: Measures,
        clock: float,
        iteration: int,
        tol: float,
        goal: float,
        must_stop: bool,
        monitor: Monitor,
    ) -> tuple[float, Status | None]:
        """A proved bound and the reason to stop, which is None if the solve should go on."""
        # A value far above the bound comes from iterates that are far from feasible.
        is_credible = measures.value < measures.bound + tol
        estimate = measures.value - self.drift(measures.value, clock) if is_credible else -math.inf
        close_enough = max(estimate, program.attained) + GAP_SHARE * tol
        target = max(close_enough, goal)
        is_promising = measures.bound < max(close_enough - PROOF_MARGIN * tol, goal)
        is_proof_due = is_promising and iteration >= self.next_proof
        is_check = iteration % CHECK_EVERY == 0  # a stop between two checks must leave no trace
        if is_check:
            self.checks.append((clock, measures.value))
            if is_proof_due:
                self.next_proof = int(PROOF_SPACING * iteration)
        if not is_proof_due and not must_stop:
            return math.inf, None

        distance = max(min(close_enough - measures.bound, tol), goal - measures.bound)
        margin = distance if is_promising else PROOF_MARGIN * tol
        bound = prove_bound(program, measures, USABLE_MARGIN * margin, must_stop, monitor)
        if bound < target:
            return bound, Status.CERTIFIED if bound < goal else Status.CONVERGED
        if is_check and is_proof_due:
            self.failed_proofs += 1
            self._suspects_misses = self.failed_proofs > HARMLESS_FAILURES
        if must_stop:
            return bound, Status.TIME_LIMIT if monitor.timed_out else Status.ITERATION_LIMIT
        return bound, None
