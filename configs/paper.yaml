summary: The full design of Bruhns et al. (2025) for error-study, calibrated to the input mask.

params:
  f1: [70, 80, 90, 100]
  f1_rule: paper
  replicates: 20
  transforms: [raw, log1p]
  neighborhood_k: [10, 20, 30, 40, 50, 75, 100, 250]
  kmeans_k: [3, 5, 10, 15, 20, 30]
  leiden_k: [10, 50, 75, 100]
  seeds: 5
  doublet_seeds: 5
  include_self: true
  drop_lost: true
  # This tree is for the paper's liver panel. For other markers, pass your own tree, or --param gates=null.
  gates: gates/liver.yaml

steps:
  # The areas are in pixels of the paper's CODEX slide. At 1 µm per pixel, these limits drop many real cells.
  quality:
    with: { min_area: 40, max_area: 2060 }
