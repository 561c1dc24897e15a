"""The error study's analyses, each implemented with the fastest common library."""

import random

import faiss
import numpy as np
from fuzzy_graph import compute_memberships, build_union_graph
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import PredefinedSplit, cross_val_score

MIN_GATED_CELLS = 20


def compute_matched_f1(reference, mask):
    """Returns F1 in percent, assuming that only a cell and its own perturbed copy can have an IoU of 0.5 or more."""
    size = int(reference.max()) + 1
    before, after = (np.bincount(array.ravel(), minlength=size)[1:] for array in (reference, mask))
    both = np.bincount(reference[reference == mask], minlength=size)[1:]
    match_count = np.count_nonzero((both > 0) & (2 * both >= before + after - both))
    return 200 * match_count / (np.count_nonzero(before) + np.count_nonzero(after))


def measure_cells(image, mask, size):
    """Returns areas and mean intensities, with a row for each label."""
    labels = mask.ravel().astype(np.intp)
    areas = np.bincount(labels, minlength=size)
    areas[0] = 0
    return areas, np.stack([np.bincount(labels, plane.ravel(), size) for plane in image], 1) / np.maximum(areas, 1)[
        :, None
    ]


def check_quality(areas, nuclear):
    present = areas > 0
    deviations = np.abs(nuclear - np.median(nuclear[present]))
    median_area = np.median(areas[present])
    return (
        present
        & (deviations <= 4 * np.median(deviations[present]))
        & (areas >= 0.1 * median_area)
        & (areas <= 5 * median_area)
    )


def compute_correlation_error(reference, values):
    before, after = (np.corrcoef(np.log1p(array).T) for array in (reference, values))
    return np.abs(after - before)[np.tril_indices(len(before), -1)].mean()


def compute_two_sample_accuracy(reference, values, rng):
    folds = PredefinedSplit(np.tile(rng.permutation(len(values)) % 5, 2))
    booster = HistGradientBoostingClassifier(max_iter=100, early_stopping=False, random_state=0)
    return cross_val_score(booster, np.vstack([reference, values]), np.repeat([0, 1], len(values)), cv=folds).mean()


def find_neighbors(values, k):
    """Returns the row indices and distances of the k nearest neighbors, excluding the cell itself."""
    index = faiss.IndexFlatL2(values.shape[1])
    index.add(values)
    squares, rows = index.search(values, k + 1)
    return rows[:, 1:].astype(np.int32), np.sqrt(np.maximum(squares[:, 1:], 0))


def compute_median_jaccard(first, second):
    both = np.sort(np.hstack([first, second]), axis=1)
    shared = (both[:, 1:] == both[:, :-1]).sum(axis=1)
    return np.median(shared / (both.shape[1] - shared))


def run_kmeans(values, clusters, seeds):
    return [KMeans(clusters, n_init=1, max_iter=1000, random_state=seed).fit(values).labels_ for seed in seeds]


def run_leiden(neighbors, distances, seeds):
    graph, weights = build_union_graph(neighbors, compute_memberships(distances))
    weights = weights.tolist()
    runs = []
    for seed in seeds:
        random.seed(seed)
        runs.append(np.array(graph.community_leiden("modularity", weights=weights, n_iterations=2).membership))
    return runs


def build_contingency_table(first, second):
    size = max(first.max(), second.max()) + 1
    return np.bincount(first * size + second, minlength=size * size).reshape(size, size)


def compute_adjusted_rand_index(first, second):
    """Computes the index from a dense contingency table, several times faster than scikit-learn."""
    table = build_contingency_table(first, second).astype(float)
    both, rows, columns, total_pairs = ((n * (n - 1)).sum() for n in (table, table.sum(1), table.sum(0), table.sum()))
    expected_pairs = rows * columns / total_pairs
    return (both - expected_pairs) / ((rows + columns) / 2 - expected_pairs)


def compute_max_agreement(references, runs):
    return max(compute_adjusted_rand_index(first, second) for first in references for second in runs)


def is_positive(values):
    if len(values) < MIN_GATED_CELLS:
        return np.zeros(len(values), bool)
    mixture = GaussianMixture(3, covariance_type="spherical", random_state=0)
    is_top = mixture.fit_predict(values[:, None]) == mixture.means_.argmax()
    return (is_top & (values > mixture.means_.min())) | (values > mixture.means_.max())


def assign_phenotypes(log_values, markers, tree):
    """Returns each cell's deepest matching type. Each marker is fitted once in each parent population."""
    labels, depths, names = np.zeros(len(log_values), int), np.zeros(len(log_values), int), []

    def assign_subtree(types, rows, candidates, fitted, depth):
        for name, node in types.items():
            node = {"rule": node} if isinstance(node, str) else node
            matches = candidates.copy()
            for condition in node.get("rule", "").split():
                marker = condition[:-1]
                if marker not in fitted:
                    fitted[marker] = is_positive(log_values[rows, markers.index(marker)])
                matches &= fitted[marker] == condition.endswith("+")
            if node.get("group"):
                assign_subtree(node["types"], rows, matches, fitted, depth)
                continue
            names.append(name)
            member_rows = rows[matches]
            deeper = member_rows[depths[member_rows] < depth]
            labels[deeper], depths[deeper] = len(names), depth
            assign_subtree(node.get("types", {}), member_rows, np.ones(len(member_rows), bool), {}, depth + 1)

    assign_subtree(tree, np.arange(len(log_values)), np.ones(len(log_values), bool), {}, 1)
    return labels


def predict_by_majority(labels, neighbors):
    size = labels.max() + 1
    votes = np.bincount(
        (np.arange(len(labels))[:, None] * size + labels[neighbors]).ravel(), minlength=len(labels) * size
    )
    return votes.reshape(-1, size).argmax(axis=1)


def compute_balanced_accuracy(reference, labels):
    table = build_contingency_table(reference, labels)
    cells = table.sum(axis=1)
    return (table.diagonal()[cells > 0] / cells[cells > 0]).mean()
