# Readings of the do-operation paper in which both swaps can act throughout, on a development seed.
notebook: ../notebooks/batch/concepts.ipynb
shared: {world: pendulum, method: do-vae-paper, preset: quick, seed: 100, labels: [0.1, 0]}
runs:
  - options:
      - {steps: 1500, soft_split: true, roots_pass: false}
      - {steps: 1500, soft_split: true, roots_pass: true}
      - {steps: 1500, initial_weight: 0.5, soft_split: false, roots_pass: false}
      - {steps: 1500, initial_weight: 0.5, roots_pass: true, soft_split: false}
      - {steps: 1500, initial_weight: 0.5, soft_split: true, roots_pass: false}
      - {steps: 1500, initial_weight: 0.5, soft_split: true, roots_pass: true}
      - {steps: 1500, initial_weight: 0.5, normalized: true, acyclicity: 100, soft_split: false, roots_pass: false}
      - {steps: 1500, initial_weight: 0.5, normalized: true, acyclicity: 100, roots_pass: true, soft_split: false}
      - {steps: 1500, initial_weight: 0.5, normalized: true, acyclicity: 100, soft_split: true, roots_pass: false}
      - {steps: 1500, initial_weight: 0.5, normalized: true, acyclicity: 100, soft_split: true, roots_pass: true}
  # The three with the best F1 of those in which both swaps always act, on two more seeds.
  - seed: [101, 102]
    options:
      - {steps: 1500, soft_split: true, roots_pass: false}
      - {steps: 1500, soft_split: true, roots_pass: true}
      - {steps: 1500, initial_weight: 0.5, soft_split: true, roots_pass: false}
