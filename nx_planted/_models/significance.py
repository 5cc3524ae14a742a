"""A Monte Carlo test for communities, in the edges and in the weights."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats

from nx_planted._core.arrays import Flags, Floats
from nx_planted._core.run import Run
from nx_planted._inputs.network import Network
from nx_planted._models.bethe import top_eigenvalues
from nx_planted._models.edges import Edges
from nx_planted._models.null_graphs import Draw, Wiring
from nx_planted._models.weight_scores import WeightScores

# The edges' eigenvalue comes from a block of this many vectors, filtered this many times.
BLOCK, ROUNDS = 4, 3

# The scores' eigenvalues come from this many steps of Lanczos.
LANCZOS_STEPS = 30

# Scores are tested alone, and with this added for each edge, so that weak signs of both add up.
EDGE_SCORES = 0.0, 1.0

# Statistics that are this close are tied.
TIE = 1e-9


@dataclass(frozen=True)
class Sample:
    """A graph as the test sees it: its wiring, and the scores of its weights if they vary.

    `is_top` is the caller's side of a bipartite graph.
    """

    wiring: Wiring
    scores: WeightScores | None
    is_top: Flags | None

    @classmethod
    def of(cls, network: Network, run: Run) -> "Sample":
        """The sample of a graph that has an edge."""
        wiring = Wiring.of(network)
        return cls(wiring, WeightScores.of(network, wiring.edges, run), network.is_top)

    def redrawn(self, draw: Draw, run: Run) -> "Sample":
        """Other wiring, and on the original edges other scores, both without communities."""
        scores = self.scores.redrawn(run) if self.scores else None
        return Sample(draw(self.wiring, run), scores, self.is_top)

    def statistics(self, run: Run) -> Floats | None:
        """The eigenvalue of the edges, and those of the scores if any; None if time ran out."""
        if not run.monitor.proceed("spectrum"):
            return None
        edges = self.wiring.edges
        top = top_eigenvalues(edges.matrix(np.ones(len(edges))), self.is_top, BLOCK, ROUNDS, run)
        values = [top[1] if len(top) > 1 else 0.0]  # a side of one node has no second
        for edge_score in EDGE_SCORES:
            if self.scores and run.monitor.proceed("spectrum"):
                values.append(_score_eigenvalue(self.scores.standardised(), edge_score, run))
        return None if run.monitor.timed_out else np.array(values)


def pvalue(observed: Floats, drawn: Floats) -> float:
    """The share of all samples, the observed one too, that stand out at least as much as it.

    A sample stands out by its best rank among the statistics, and at equal ranks by its distance
    above the median. That treats all samples alike, so it is valid if they are exchangeable.
    """
    values = np.vstack([observed, drawn])
    excess = ((values - np.median(values, axis=0)) / TIE).round()
    ranks = stats.rankdata(-excess, "max", axis=0).min(axis=1)
    distances = (excess / np.maximum(np.abs(excess).mean(axis=0), 1)).max(axis=1)
    return float(np.mean((ranks < ranks[0]) | ((ranks == ranks[0]) & (distances >= distances[0]))))


def _score_eigenvalue(scored: Edges, edge_score: float, run: Run) -> float:
    """The top eigenvalue of the scores plus a multiple of the modularity matrix, scaled."""
    matrix, degrees = scored.matrix(scored.weights + edge_score), scored.degrees
    squares = matrix.power(2)
    variances = squares @ np.ones(scored.n)
    # The mean keeps rows with few edges from dominating, as in regularised spectral clustering.
    scale = 1 / np.sqrt(variances + variances.mean() + TIE)
    # A fixed Frobenius norm, since redrawn scores are a little more uneven than the first.
    scale /= (scale**2 @ (squares @ scale**2) / scored.n + TIE) ** 0.25
    expected = np.sqrt(edge_score / degrees.sum()) * degrees * scale
    vector, previous = run.rng.standard_normal(scored.n), np.zeros(scored.n)
    vector /= np.linalg.norm(vector)
    diagonal, beside = [], [0.0]
    for _ in range(LANCZOS_STEPS):
        image = scale * (matrix @ (scale * vector)) - expected * (expected @ vector)
        diagonal.append(vector @ image)
        image -= diagonal[-1] * vector + beside[-1] * previous
        beside.append(float(np.linalg.norm(image)))
        if beside[-1] < TIE or not run.monitor.proceed("spectrum"):
            break
        previous, vector = vector, image / beside[-1]
    return float(linalg.eigvalsh_tridiagonal(diagonal, beside[1:-1])[-1])
