summary: Replaces Leiden with k-means in error-study.

# The step keeps its axes, so the values of leiden_k are used as cluster counts.
modules:
  leiden:
    use: kmeans
    with: { cells: $transform.cells, clusters: $leiden_k }
