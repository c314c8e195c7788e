# Every figure for the Tiles world. No default was tuned on a seed of 200 or more.
notebook: ../notebooks/batch/train.ipynb
runs:
  - {study: valid, preset: quick, seed: &ten [200, 201, 202, 203, 204, 205, 206, 207, 208, 209]}
  - {study: broken, preset: quick, broken: [2, 3], seed: &six [200, 201, 202, 203, 204, 205]}
  - {study: broken, preset: quick, broken: [1, 4], seed: &three [200, 201, 202]}
  - study: assignment
    preset: quick
    options: [{assignment: gumbel}, {classifier: 0}]
    seed: *six
  - {study: assignment, preset: quick, k: 12, options: [{}, {assignment: gumbel}], seed: *three}
  - {study: soft, preset: quick, interventions: soft, seed: *three}
  - {study: broken, preset: quick, interventions: soft, broken: [2, 4], seed: *three}
  - {study: broken, preset: quick, broken: 2, options: [{assignment: gumbel}], seed: *three}
  - {study: twelve, preset: full, k: 12, seed: *three}
  - {study: pca, method: pca, seed: *ten}
  - {study: untrained, options: {steps: 0}, seed: *ten}
