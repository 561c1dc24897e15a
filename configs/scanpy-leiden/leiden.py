"""Usage: leiden.py NEIGHBORS.csv. Runs scanpy's Leiden on a table of nearest neighbors, for each task in batch.json."""

import functools
import json
import sys
import zlib
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator

# scanpy imports this package through UMAP, and the import compiles search functions that are never called here.
numba.config.DISABLE_JIT = True
import pynndescent  # noqa: E402, F401

numba.config.DISABLE_JIT = False


class PrecomputedNeighbors(BaseEstimator):
    """A kNN transformer for `sc.pp.neighbors` that returns the sparse matrix `distances` instead of searching."""

    def __init__(self, distances, n_neighbors):
        self.distances = distances
        self.n_neighbors = n_neighbors

    def fit_transform(self, _):
        return self.distances


def read_neighbors(path):
    """Returns the cells' key columns, and their neighbors' row indices and distances, with each cell itself first."""
    header = list(pd.read_csv(path, nrows=0).columns)
    keys = header[: header.index("rank")]
    neighbor_keys = [f"neighbor_{key}" for key in keys]
    pairs = pd.read_csv(path, dtype=dict.fromkeys(keys + neighbor_keys, "category"), keep_default_na=False)
    cells = pairs.loc[pairs["rank"] == 1, keys]
    if cells.empty:
        sys.exit("There are no cells with neighbors to cluster.")
    indices = pd.MultiIndex.from_frame(cells).get_indexer(pd.MultiIndex.from_frame(pairs[neighbor_keys]))
    distances = pairs["distance"].to_numpy(np.float32)
    return (
        cells,
        np.column_stack([np.arange(len(cells)), indices.reshape(len(cells), -1)]),
        np.column_stack([np.zeros(len(cells), np.float32), distances.reshape(len(cells), -1)]),
    )


def derive_random_state(seed):
    """Returns `seed` if it is one non-negative integer, and otherwise a checksum of its values."""
    values = seed if isinstance(seed, list) else [seed]
    is_integer = len(values) == 1 and isinstance(values[0], int) and 0 <= values[0] < 2**32
    return values[0] if is_integer else zlib.crc32(json.dumps(values).encode())


def main(neighbors_path):
    cells, indices, distances = read_neighbors(neighbors_path)
    cell_count, max_neighbor_count = indices.shape

    @functools.lru_cache(maxsize=1)
    def build_graph(n_neighbors):
        if not 2 <= n_neighbors <= max_neighbor_count:
            sys.exit(f"k needs {n_neighbors - 1} neighbors for each cell, and must need from 1 to {max_neighbor_count - 1}.")
        row_offsets = np.arange(cell_count + 1) * n_neighbors
        entries = (distances[:, :n_neighbors].flatten(), indices[:, :n_neighbors].flatten(), row_offsets)
        transformer = PrecomputedNeighbors(csr_matrix(entries, shape=(cell_count, cell_count)), n_neighbors)
        graph = sc.AnnData(np.zeros((cell_count, 1), np.float32))
        sc.pp.neighbors(graph, n_neighbors=n_neighbors, use_rep="X", transformer=transformer)
        return graph

    def count_neighbors(task):
        """Returns scanpy's `n_neighbors`, which includes the cell itself."""
        return (task["k"] or max_neighbor_count - 1) + (not task["include_self"])

    tasks = json.loads(Path("batch.json").read_text())
    for directory, task in sorted(tasks.items(), key=lambda item: count_neighbors(item[1])):
        graph = build_graph(count_neighbors(task))
        sc.tl.leiden(
            graph,
            flavor="igraph",
            resolution=task["resolution"],
            n_iterations=task["iterations"],
            use_weights=task["weights"] == "umap",
            random_state=derive_random_state(task["seed"]),
        )
        labels = graph.obs["leiden"].astype(int).to_numpy()
        cells.assign(label=labels).to_csv(Path(directory, "labels.csv"), index=False)
        scores = {"modularity": [graph.uns["leiden"].get("modularity")], "communities": [labels.max() + 1]}
        pd.DataFrame(scores).to_csv(Path(directory, "scores.csv"), index=False)


if __name__ == "__main__":
    main(sys.argv[1])
