"""Runs the error study on one slide, with a single-threaded process on each core. The reference is analyzed once per level.

Arguments: a directory with image.ome.tiff, mask.tiff and panel.csv; segflow's calibration.csv, which supplies the
calibrated strengths; and the design as JSON. Prints, for each of segflow's tables, a list of [key, score].
"""

import json
import multiprocessing
import os
import sys
from collections import defaultdict

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
import pandas as pd
import study_steps as steps
import tifffile
from warping import draw_cells, paint_cells
from timing import CORE_COUNT

directory, strengths, design = sys.argv[1], pd.read_csv(sys.argv[2], index_col="f1"), json.loads(sys.argv[3])
image = tifffile.imread(f"{directory}/image.ome.tiff", maxworkers=CORE_COUNT)
reference_mask = tifffile.imread(f"{directory}/mask.tiff")
panel = pd.read_csv(f"{directory}/panel.csv")
is_nuclear = (panel["role"] == "nuclear").to_numpy()
markers = panel["name"][~is_nuclear].tolist()
first_seeds, second_seeds = range(design["seeds"]), range(design["seeds"], 2 * design["seeds"])
REFERENCE = (0, 0)
replicates = [(level, replicate + 1) for level in design["f1"] for replicate in range(design["replicates"])]


def map_in_processes(function, items):
    """Maps function over items in forked processes, which inherit all earlier results without copying them."""
    with multiprocessing.get_context("fork").Pool() as pool:
        return dict(zip(items, pool.starmap(function, items, chunksize=1)))


def measure_mask(level, replicate):
    mask = reference_mask
    if replicate:
        s, size = strengths.loc[level, ["s", "size"]]
        mask = np.zeros_like(reference_mask)
        paint_cells(
            reference_mask, s, draw_cells(reference_mask, s, size, np.random.default_rng([level, replicate])), mask
        )
    areas, means = steps.measure_cells(image, mask, int(reference_mask.max()) + 1)
    passes = steps.check_quality(areas, means[:, is_nuclear][:, 0])
    return {"f1": steps.compute_matched_f1(reference_mask, mask), "passes": passes, "values": means[:, ~is_nuclear]}


def get_cell_values(level, replicate):
    return measurements[(level, replicate) if replicate else REFERENCE]["values"][retained_cells[level]]


def analyze_mask(level, replicate, seeds):
    raw = get_cell_values(level, replicate)
    types = steps.assign_phenotypes(np.log1p(raw), markers, design["gates"])
    results = {("phenotypes",): types}
    for transform in design["transforms"]:
        values = {"raw": raw, "log1p": np.log1p(raw)}[transform]
        values = np.ascontiguousarray(values - values.mean(axis=0), np.float32)
        neighbors, distances = steps.find_neighbors(values, max(design["neighborhood_k"] + design["leiden_k"]))
        for k in design["neighborhood_k"]:
            results["neighborhoods", transform, k] = neighbors[:, :k]
            results["knn_accuracy", transform, k] = steps.predict_by_majority(types, neighbors[:, :k])
        for k in design["kmeans_k"]:
            results["kmeans", transform, k] = steps.run_kmeans(values, k, seeds)
        for k in design["leiden_k"]:
            results["leiden", transform, k] = steps.run_leiden(neighbors[:, :k], distances[:, :k], seeds)
    return results


def analyze_reference(level):
    return analyze_mask(level, 0, [*first_seeds, *second_seeds])


def score_against_first_seeds(runs, others):
    return steps.compute_max_agreement(runs[: len(first_seeds)], others)


COMPARISONS = {
    "phenotypes": steps.compute_balanced_accuracy,
    "knn_accuracy": steps.compute_balanced_accuracy,
    "neighborhoods": steps.compute_median_jaccard,
    "kmeans": score_against_first_seeds,
    "leiden": score_against_first_seeds,
}


def score_replicate(level, replicate):
    results = analyze_mask(level, replicate, second_seeds)
    before, after = get_cell_values(level, 0), get_cell_values(level, replicate)
    return {
        **{key: COMPARISONS[key[0]](references[level,][key], result) for key, result in results.items()},
        ("masks",): measurements[level, replicate]["f1"],
        ("correlations",): steps.compute_correlation_error(before, after),
        ("two_sample",): steps.compute_two_sample_accuracy(before, after, np.random.default_rng([level, replicate])),
    }


measurements = map_in_processes(measure_mask, [REFERENCE, *replicates])
retained_cells = {
    level: np.all([result["passes"] for key, result in measurements.items() if key[0] in (0, level)], axis=0)
    for level in design["f1"]
}
references = map_in_processes(analyze_reference, [(level,) for level in design["f1"]])
tables = defaultdict(list)
for (level, _), scores in map_in_processes(score_replicate, replicates).items():
    for (table, *key), score in scores.items():
        tables[table].append([[level, *key], float(score)])
for (level,), results in references.items():
    tables["cells_kept"].append([[level], int(retained_cells[level].sum())])
    for (table, *key), runs in results.items():
        if table in ("kmeans", "leiden"):
            tables[f"{table}_floor"].append([[level, *key], score_against_first_seeds(runs, runs[len(first_seeds) :])])
print(json.dumps(tables))
