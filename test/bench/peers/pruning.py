"""Measures the fraction of pairs that each exact-search bound fails to prune.

Arguments: a .npy matrix, then values of k.
"""

import json
import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances

GROUP_COUNT, COMPONENT_COUNT, QUERY_COUNT = 440, 12, 300

x = np.load(sys.argv[1]).astype(np.float32)
x -= x.mean(axis=0)
queries = np.random.default_rng(0).choice(len(x), QUERY_COUNT, replace=False)
distances = euclidean_distances(x[queries], x)

fit = KMeans(GROUP_COUNT, init="random", n_init=1, max_iter=10, random_state=0).fit(x)
query_groups = fit.labels_[queries]
to_centers = euclidean_distances(x[queries], fit.cluster_centers_, squared=True)
center_distances = np.maximum(euclidean_distances(fit.cluster_centers_)[query_groups], 1e-9)
to_planes = (to_centers - to_centers[np.arange(QUERY_COUNT), query_groups, None]) / (2 * center_distances)

leading = x @ np.linalg.eigh(x.T @ x)[1][:, -COMPONENT_COUNT:]
partial_distances = euclidean_distances(leading[queries], leading)

unpruned = {}
for k in map(int, sys.argv[2:]):
    radius = np.partition(distances, k, axis=1)[:, k, None]
    plane_fraction = ((to_planes <= radius) @ np.bincount(fit.labels_)).mean() / len(x)
    unpruned[k] = {"planes": float(plane_fraction), "leading": float((partial_distances <= radius).mean())}
print(json.dumps(unpruned))
