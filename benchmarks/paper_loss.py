"""Train do-vae-paper on the pendulum with each of several fixed graphs, and compare its final loss.

If the loss identified the graph, the true one would have the lowest. All images have labels, so
the concepts are 0 angle, 1 light, 2 shadow_length and 3 shadow_position.
"""

import pandas as pd

import crlkit
from crlkit import worlds

GRAPHS = {
    "true": "0>2 0>3 1>2 1>3",
    "learned": None,
    "no edges": "",
    "one edge": "1>3",
    "reversed": "2>0 3>0 2>1 3>1",
    "wrong causes": "0>1 0>2 3>1 3>2",
}

if __name__ == "__main__":
    rows = {}
    for seed in 200, 201:
        snapshots = worlds.Pendulum().snapshots(6_000, seed)
        for name, edges in GRAPHS.items():
            options = {"labels": 1, "steps": 1_500, "edges": edges, "progress": False}
            model = crlkit.train("do-vae-paper", snapshots, seed=seed, device="cpu", **options)
            terms = model.history.drop(columns="classifier").tail(4).mean()  # the last 200 steps
            rows[name, seed] = {"total": terms.sum(), **terms}
    print(pd.DataFrame(rows).T.sort_values("total").round(2).to_string())
