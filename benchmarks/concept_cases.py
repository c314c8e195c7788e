"""Train do-vae with no options on cases that break its assumptions, and print its graphs' scores.

    python benchmarks/concept_cases.py [--cases sprite chain] [--seeds 600 601]

Each finished run is appended to the output table, and is not repeated, so the command resumes.
"""

from argparse import ArgumentParser
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.colors import hsv_to_rgb
from random_models import mix_into_features

import crlkit
from crlkit import data, worlds

ROW_COUNT = 6_000
KEY = ["case", "seed"]


class Sprite(worlds.CausalWorld):
    """One disc, in which position, hue and radius overlap, on a background that its hue sets."""

    variables = (
        data.Variable("x", (0,), range=(9, 23)),
        data.Variable("hue", (1,), range=(0, 0.7)),
        data.Variable("radius", (2,), range=(2.5, 8.5)),
        data.Variable("background", (3,), range=(0, 0.7)),
    )
    mechanisms = {
        "radius": lambda x: 5.5 + 2 * np.tanh((x - 16) / 4),
        "background": lambda hue: 0.15 + 0.9 * hue**2,
    }
    noise = {"radius": (-0.7, 0.7), "background": (-0.07, 0.07)}

    def render(self, factors):
        x, hue, radius, background = self.checked(factors).T[..., None, None]
        grid = np.arange(self.size) + 0.5
        coverage = (radius + 0.5 - np.hypot(grid - x, grid[:, None] - 16)).clip(0, 1)[..., None]
        color = hsv_to_rgb(np.stack(np.broadcast_arrays(hue % 1, 1, 1), axis=-1))
        images = coverage * color + (1 - coverage) * background[..., None]
        return (255 * images.clip(0, 1)).round().astype(np.uint8)


def sample_tabular_case(name, seed):
    """Return the values (N, K) and the graph of a case."""
    rng = np.random.default_rng(seed)
    (a, b), noise = rng.uniform(-1.7, 1.7, (2, ROW_COUNT)), rng.normal(size=(4, ROW_COUNT))
    scale = (lambda x: 0.1 + 0.4 * np.abs(x)) if name == "heteroscedastic" else (lambda x: 0.3)
    c = np.sin(1.5 * a) + b**2 / 2 + scale(a) * noise[0]
    if name == "chain":
        columns, edges = [noise[0]], [(0, 1), (1, 2), (2, 3)]
        for row in noise[1:]:
            columns.append(0.8 * columns[-1] + 0.5 * row)
    elif name == "confounded":
        d, e = noise[1] + 0.3 * noise[2], np.tanh(1.5 * noise[1]) + 0.3 * noise[3]
        columns, edges = [a, b, c, d, e], [(0, 2), (1, 2)]
    else:
        d, e = np.tanh(2 * c - 1) + scale(c) * noise[1], np.sin(2 * b) + scale(b) * noise[2]
        columns, edges = [a, b, c, d, e], [(0, 2), (1, 2), (2, 3), (1, 4)]
    graph = np.zeros((len(columns), len(columns)), dtype=bool)
    graph[tuple(np.transpose(edges))] = True
    return np.transpose(columns), graph


CASES = {  # the world, or None for a tabular case; and the arguments of `train`
    "heteroscedastic": (None, {"labels": 0.1}),
    "chain": (None, {"labels": 0.1}),
    "confounded": (None, {"labels": 0.1}),
    "unlabeled": (None, {}),
    "sprite": (Sprite, {"labels": 0.1}),
    "smile": (worlds.Faces, {"labels": 0.2}),
}


def execute_run(name, seed):
    create_world, arguments = CASES[name]
    if create_world:
        held_out = create_world()
        snapshots = held_out.snapshots(10_000 if name == "smile" else ROW_COUNT, seed)
    else:  # the graph's scores need no new rows
        held_out = snapshots = mix_into_features(*sample_tabular_case(name, seed), seed)
    model = crlkit.train("do-vae", snapshots, seed=seed, device="cpu", progress=False, **arguments)
    if model.provenance["interrupted"]:
        raise KeyboardInterrupt
    diagnosis, scores = crlkit.diagnose(model, snapshots), crlkit.evaluate(model, held_out, seed)
    if not arguments:
        crlkit.align(model, snapshots)
    graph, truth, edges = model.graph, snapshots.graph, model.to_networkx().edges(data="unoriented")
    return {
        "case": name,
        "seed": seed,
        "shd": scores.shd,
        "skeleton_errors": np.triu((graph | graph.T) != (truth | truth.T)).sum(),
        "edges": len(edges),
        "unoriented": sum(is_unoriented for *_, is_unoriented in edges),
        "false_confidence": model.edge_confidence.to_numpy()[graph & ~truth].max(initial=0),
        "cause_error": scores.cause_error,
        "effect_error": scores.effect_error,
        "diagnosis_passed": diagnosis.passed,
    }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(600, 605))
    parser.add_argument("--output", type=Path, default=Path("crlkit/results/cases.csv"))
    arguments = parser.parse_args()
    output = arguments.output
    for name, seed in product(arguments.cases, arguments.seeds):
        if not output.exists() or (name, seed) not in pd.read_csv(output, index_col=KEY).index:
            row = pd.DataFrame([execute_run(name, seed)])
            row.to_csv(
                output, mode="a", header=not output.exists(), index=False, float_format="%.4g"
            )
    print(pd.read_csv(output).round(2).to_string(index=False))
