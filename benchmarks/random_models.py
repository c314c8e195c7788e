"""Random structural causal models, and a mixing of their variables into feature vectors.

The seeds 1000 to 1099 are the evaluation set. Develop on seeds below 1000.
"""

import numpy as np
from scipy.special import expit

from crlkit import data

EVALUATION_SEEDS = range(1_000, 1_100)
FUNCTIONS = [
    np.tanh,
    lambda x: x,
    lambda x: np.sin(1.3 * x),
    lambda x: (x + 1) ** 2 / 2.5,
    lambda x: 1.5 * np.exp(x / 2),
]
POST_NONLINEARITIES = [lambda x: np.tanh(x / 1.5), lambda x: np.exp(x / 2), lambda x: x + x**3 / 6]
MECHANISM_PROBABILITIES = {"additive": 0.4, "scale": 0.25, "post-nonlinear": 0.2, "binary": 0.15}


def standardize(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def sample_variable(parents, row_count, rng):
    """Sample one variable from a random mechanism, given its standardized `parents` (N, P)."""
    kind = rng.choice(list(MECHANISM_PROBABILITIES), p=list(MECHANISM_PROBABILITIES.values()))
    noise = rng.uniform(-1.7, 1.7, row_count) if rng.random() < 0.6 else rng.normal(size=row_count)
    if parents.shape[1] == 0:
        return (noise > rng.uniform(-0.5, 0.5)).astype(float) if kind == "binary" else noise
    terms = [standardize(rng.choice(FUNCTIONS)(x)) * rng.choice([-1, 1]) for x in parents.T]
    signal, noise = standardize(sum(terms)), noise * rng.uniform(0.2, 0.8)
    match kind:
        case "scale":
            return signal + noise * (0.3 + 1.4 * expit(2 * rng.choice([-1, 1]) * parents[:, 0]))
        case "post-nonlinear":
            return rng.choice(POST_NONLINEARITIES)(standardize(signal + noise))
        case "binary":
            return (rng.random(row_count) < expit(2.5 * signal)).astype(float)
    return signal + noise


def sample_random_model(seed, row_count=6_000):
    """Return the values (N, K) and the graph of a model of 3 to 10 variables.

    One model in ten has no edges. In the others, a variable has up to three parents. Some edges are
    not identifiable, such as a linear one between Gaussian variables.
    """
    rng = np.random.default_rng(seed)
    k, has_edges = rng.integers(3, 11), rng.random() > 0.1
    values, graph = np.zeros((row_count, k)), np.zeros((k, k), dtype=bool)
    for j in range(k):
        parents = rng.permutation(j)[: has_edges * rng.choice(4, p=[0.25, 0.4, 0.3, 0.05])]
        graph[parents, j] = True
        values[:, j] = sample_variable(standardize(values[:, parents]), row_count, rng)
    order = rng.permutation(k)
    return values[:, order], graph[np.ix_(order, order)]


def mix_into_features(values, graph, seed, feature_count=20):
    """Return `Snapshots` of a noisy, nonlinear mixture of `values` (N, K)."""
    rng, k = np.random.default_rng([seed, 1]), values.shape[1]
    s = standardize(values) @ rng.normal(0, k**-0.5, (k, feature_count))
    features = np.tanh(s) + 0.3 * s + 0.02 * rng.normal(size=s.shape)
    return data.Snapshots(features, values, graph=graph)
