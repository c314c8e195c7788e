# Tables 1, A1, A2 and A3 of the do-operation paper. All runs have the same networks and steps.
notebook: ../notebooks/batch/concepts.ipynb
shared: {world: [pendulum, flow], preset: full, seed: [200, 201, 202]}
runs:
  - {study: causal-vae, method: causal-vae, labels: [1, 0.1, 0]}
  - {study: condition-vae, method: condition-vae, labels: [1, 0.1]}
  - {study: beta-vae, method: beta-vae}
  - {study: ladder-vae, method: ladder-vae}
  - {study: do-vae-paper, method: do-vae-paper, labels: [0, 0.1]}
  - {study: no do-cause, method: do-vae-paper, world: pendulum, options: {alpha: 0}}
  - {study: no do-effect, method: do-vae-paper, world: pendulum, options: {beta: 0}}
  - {study: NOTEARS, method: do-vae-paper, world: pendulum, options: {linear: true}}
  # Alternative choices for details that the paper does not specify.
  - {study: roots pass, method: do-vae-paper, world: pendulum, labels: [0, 0.1], options: {soft_split: false}}
  - {study: two nuisance latents, method: do-vae-paper, world: pendulum, options: {nuisance: 2}}
  - {study: unit label noise, method: do-vae-paper, world: pendulum, labels: 0.1, options: {label_noise: 1}}
  # Table A4's networks. A step takes seconds on a CPU.
  - {study: paper networks, method: do-vae-paper, world: pendulum, size: 96, seed: 200, options: {paper_networks: true, steps: 300}}
