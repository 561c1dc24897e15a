"""Counts where the baselines and compartments in a directory differ from the results of scikit-image and SciPy."""

import json
import sys

import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.segmentation import expand_labels

output_directory = sys.argv[1]
image, mask, nuclei = (tifffile.imread(f"{output_directory}/{name}.tiff") for name in ("image", "mask", "nuclei"))


def count_differences_except_ties(name, distance):
    actual = tifffile.imread(f"{output_directory}/{name}.tiff")
    mismatches = actual != expand_labels(nuclei, distance)
    min_distance = ndimage.distance_transform_edt(nuclei == 0)
    count = int((mismatches & ((actual == 0) | (min_distance > distance))).sum())
    for label in np.setdiff1d(actual[mismatches], [0]):
        pixels = mismatches & (actual == label)
        assigned_distance, _ = KDTree(np.argwhere(nuclei == label)).query(np.argwhere(pixels))
        count += int((assigned_distance > min_distance[pixels] + 1e-9).sum())
    return count


def count_median_mismatches():
    table = pd.read_csv(f"{output_directory}/miriam.csv", index_col="ID")
    count = 0
    for label, box in enumerate(ndimage.find_objects(mask), 1):
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        cell = mask[box] == label
        nucleus = cell & (nuclei[box] > 0)
        membrane = cell & ~nucleus & (ndimage.distance_transform_edt(cell) <= 1.625 / 0.4)
        for name, part in dict(Cell=cell, Nuc=nucleus, Mem=membrane, Cyt=cell & ~nucleus & ~membrane).items():
            expected = [part.sum(), np.median(image[1][box][part]) if part.any() else np.nan]
            actual = table.loc[label, [f"{name}_Area", f"Median_{name}_NaKATPase"]]
            count += not np.array_equal(actual, expected, equal_nan=True)
    return count


counts = dict(
    grown=count_differences_except_ties("grown", 7.5),
    voronoi=count_differences_except_ties("voronoi", np.inf),
)
print(json.dumps(dict(counts, medians=count_median_mismatches())))
