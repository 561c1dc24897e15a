summary: In error-study, swaps k-means for a Python script.

params:
  python: { type: string, default: python3 }

steps:
  kmeans:
    use: command
    with:
      run: [$params.python, cluster.py, cells.csv, $kmeans_k, labels.csv]
      inputs: { cells.csv: $transform.cells }
      outputs: { labels: labels.csv }
      version: [$params.python, -c, "import sklearn; print(sklearn.__version__)"]
