"""Builds UMAP's fuzzy nearest-neighbor graph for igraph."""

import igraph
import numpy as np
from scipy import sparse


def compute_memberships(distances):
    """Returns UMAP's directed weights, with each bandwidth found by bisection."""
    k = distances.shape[1]
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1, keepdims=True)
    mean = np.maximum(distances.sum(axis=1, keepdims=True) / (k + 1), 1e-30)
    gaps = np.maximum(distances - nearest, 0) / mean
    low, high = np.full_like(mean, np.log(1e-3)), np.full_like(mean, np.log(1e3))
    for _ in range(24):
        middle = (low + high) / 2
        weights = np.exp(-gaps / np.exp(middle))
        too_wide = weights.sum(axis=1, keepdims=True) > np.log2(k + 1)
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    return weights


def build_union_graph(neighbors, weights):
    cell_count, k = neighbors.shape
    directed = sparse.csr_matrix(
        (weights.ravel(), neighbors.ravel(), np.arange(cell_count + 1) * k), (cell_count, cell_count)
    )
    edges = sparse.triu(directed + directed.T - directed.multiply(directed.T))
    return igraph.Graph(cell_count, np.column_stack([edges.row, edges.col])), edges.data
