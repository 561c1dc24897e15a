name: scanpy-leiden
summary: Builds scanpy's graph from each cell's nearest neighbors, and clusters it with scanpy's Leiden.

params:
  conda: { type: string, default: scanpy=1.12.4 python-igraph=1.0.0, description: "Conda packages, an environment file or a lock file." }
  neighbors: { type: file, description: "The nearest neighbors of each cell." }
  k: { type: integer, default: null, description: "The number of neighbors to use per cell. By default, all." }
  include_self: { type: boolean, default: false, description: "Count each cell as one of its own k neighbors, as scanpy's n_neighbors does." }
  weights: { type: enum, values: [umap, none], default: umap, description: "UMAP's fuzzy union, or 1 for every edge." }
  resolution: { type: number, default: 1, description: "Higher values produce more, smaller clusters." }
  iterations: { type: integer, default: 2, description: "The number of iterations." }
  seed: { type: list, default: 0, description: "One integer, which is scanpy's random_state, or values from which one is derived." }

steps:
  scanpy:
    use: command
    with:
      conda: $params.conda
      run: [python, leiden.py, neighbors.csv]
      inputs: { neighbors.csv: $params.neighbors }
      # Importing scanpy takes longer than clustering, so one process serves all settings of one table.
      batch:
        k: $params.k
        include_self: $params.include_self
        weights: $params.weights
        resolution: $params.resolution
        iterations: $params.iterations
        seed: $params.seed
      outputs: { labels: labels.csv, scores: scores.csv }
      env: { OMP_NUM_THREADS: 1, OPENBLAS_NUM_THREADS: 1, NUMBA_NUM_THREADS: 1 }

results:
  labels: $scanpy.labels
  scores: $scanpy.scores
