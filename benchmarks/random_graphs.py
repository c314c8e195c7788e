"""Train do-vae on 100 random causal models, mixed into features, with 10% of the labels.

Each finished model is appended to the output table, and is not repeated, so the command resumes.
"""

import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from random_models import EVALUATION_SEEDS, mix_into_features, sample_random_model

import crlkit
from crlkit import metrics


def execute_run(seed, concept_directory):
    values, graph = sample_random_model(seed)
    snapshots = mix_into_features(values, graph, seed)
    model = crlkit.train("do-vae", snapshots, seed=seed, labels=0.1, device="cpu", progress=False)
    if model.provenance["interrupted"]:
        raise KeyboardInterrupt
    concepts = torch.from_numpy(model.encode(snapshots.images))
    if concept_directory:
        np.save(concept_directory / f"{seed}.npy", model.scm.round_binary_concepts(concepts))
    start_time = time.process_time()
    model.search_concepts(concepts)
    search_seconds = time.process_time() - start_time
    is_confident = model.edge_confidence.to_numpy() >= 0.9
    return {
        "seed": seed,
        "k": len(graph),
        "edges": graph.sum(),
        "shd": metrics.compare_graphs(model.graph, graph, temporal=False).shd,
        "confident": is_confident.sum(),
        "confident_and_true": (is_confident & graph).sum(),
        "diagnosis_passed": crlkit.diagnose(model, snapshots).passed,
        "search_cpu_seconds": search_seconds,
    }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", nargs="+", type=int, default=EVALUATION_SEEDS)
    parser.add_argument("--output", type=Path, default=Path("crlkit/results/graphs.csv"))
    parser.add_argument("--concepts", type=Path, help="a directory in which to save the concepts")
    arguments = parser.parse_args()
    output = arguments.output
    for seed in arguments.seeds:
        if not output.exists() or seed not in pd.read_csv(output).seed.tolist():
            row = pd.DataFrame([execute_run(seed, arguments.concepts)])
            row.to_csv(
                output, mode="a", header=not output.exists(), index=False, float_format="%.3g"
            )
    runs = pd.read_csv(output)
    is_exact = runs.shd == 0
    print(f"Exact graph in {is_exact.sum()} of {len(runs)}; mean SHD {runs.shd.mean():.2f}")
    print(f"Of {runs.edges.sum()} true edges, {runs.confident_and_true.sum()} have confidence 0.9,")
    print(f"and so have {(runs.confident - runs.confident_and_true).sum()} false ones.")
    print(f"The slowest search took {runs.search_cpu_seconds.max():.1f} s.")
    print(pd.crosstab(is_exact.rename("exact"), runs.diagnosis_passed))
