"""Score the shipped teapot models with and without the denoiser, which iVAE does not have.

The denoiser's loss has no gradient in the flow, so a model without it needs no retraining.
"""

import pandas as pd

import crlkit
from crlkit import worlds

SEED = 200
SCORE_NAMES = ["triplet", "r2_diag", "r2_sep", "spearman_diag", "spearman_sep"]


def compute_scores(model):
    scores = crlkit.evaluate(model, worlds.Teapot(), SEED)
    return {name: getattr(scores, name) for name in SCORE_NAMES}


if __name__ == "__main__":
    rows = {"teapot-ivae": compute_scores(crlkit.pretrained("teapot-ivae"))}
    for name in "teapot-full", "teapot-minimal":
        model = crlkit.pretrained(name)
        rows[name] = compute_scores(model)
        model.denoiser.reset_parameters()
        model.bias_corrector.reset_parameters()
        rows[f"{name}, no denoiser"] = compute_scores(model)
    print(pd.DataFrame(rows).T.round(3).to_string())
