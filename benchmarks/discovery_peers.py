"""Score causal-learn's PC, GES and CAM-UV on the concepts that random_graphs.py saved.

    python benchmarks/discovery_peers.py CONCEPT_DIRECTORY

It needs causal-learn and pygam, which are not dependencies of crlkit, and no torch. An edge that a
method leaves undirected counts as half an error. The command resumes.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
from causallearn.search.FCMBased.lingam import CAMUV
from causallearn.search.ScoreBased.GES import ges
from random_models import EVALUATION_SEEDS, sample_random_model

OUTPUT = Path("crlkit/results/peers.csv")
CAM_ROW_COUNT = 500  # its kernel tests take time quadratic in the rows


def convert_cpdag(endpoints):
    """(K, K), in which [i, j] is True for i → j, and both entries are for an undirected edge."""
    return endpoints == -1


def run_cam_uv(z):
    parents, _ = CAMUV.execute(z[:CAM_ROW_COUNT], 0.01, 3)
    return np.array([[i in each for each in parents] for i in range(len(parents))])


METHODS = {
    "PC": lambda z: convert_cpdag(pc(z, 0.01, "fisherz", show_progress=False).G.graph),
    "GES": lambda z: convert_cpdag(ges(z, "local_score_BIC")["G"].graph),
    "CAM-UV": run_cam_uv,
}


def compute_shd(predicted, graph):
    is_undirected = predicted & predicted.T & (graph | graph.T)
    is_wrong = (predicted != graph) | (predicted != graph).T
    return np.triu(is_wrong - is_undirected / 2).sum()


if __name__ == "__main__":
    for seed in EVALUATION_SEEDS:
        path = Path(sys.argv[1], f"{seed}.npy")
        if not path.exists() or (OUTPUT.exists() and seed in pd.read_csv(OUTPUT).seed.tolist()):
            continue
        z, graph, row = np.load(path).astype(float), sample_random_model(seed)[1], {"seed": seed}
        for name, method in METHODS.items():
            start_time = time.process_time()
            row[name] = compute_shd(method(z), graph)
            row[f"{name} seconds"] = round(time.process_time() - start_time, 1)
        pd.DataFrame([row]).to_csv(OUTPUT, mode="a", header=not OUTPUT.exists(), index=False)
    print(pd.read_csv(OUTPUT, index_col="seed").agg(["mean", "max"]).round(2).to_string())
