"""Asserts that the exports of one image and mask equal scikit-image's measurements, and prints a summary as JSON."""
import json
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import scanpy as sc
import shapely
import tifffile
from shapely.geometry import shape
from skimage.measure import regionprops_table

directory, image_path, mask_path, noise_path = sys.argv[1:]
mask = tifffile.imread(mask_path).squeeze()
image = np.moveaxis(tifffile.imread(image_path), 0, -1).astype("float64")
shape_properties = ["area", "axis_major_length", "axis_minor_length", "eccentricity", "solidity", "extent", "orientation"]
expected = pd.DataFrame(regionprops_table(mask, image, ["label", "intensity_mean", "centroid", *shape_properties]))
means = expected.filter(like="intensity_mean").to_numpy()
position = expected[["centroid-1", "centroid-0"]].to_numpy()

cells = sc.read_h5ad(f"{directory}/cells.h5ad")
markers = list(cells.var_names)
parquet = pq.read_table(f"{directory}/cells.parquet").to_pandas()
mcmicro = pd.read_csv(f"{directory}/mcmicro.csv", float_precision="round_trip", dtype={"imageid": str})
np.testing.assert_array_equal(parquet[markers], cells.X)
np.testing.assert_array_equal(mcmicro.iloc[:, 1 : len(markers) + 1], cells.X)
np.testing.assert_allclose(cells.X, means, rtol=1e-6)
np.testing.assert_allclose(cells.obsm["spatial"], position)
np.testing.assert_allclose(mcmicro.loc[:, "X_centroid":"Orientation"], np.c_[position, expected[shape_properties]], atol=1e-7)
for labels in [cells.obs["CellID"], parquet["cell"], mcmicro["CellID"]]:
    np.testing.assert_array_equal(labels, expected["label"])
group_names = sc.get.aggregate(cells, "phenotype", "count_nonzero").obs_names


def validate_outlines(name, labels):
    """Returns the features, and the labels whose polygon is invalid or does not cover exactly the label's pixels."""
    features = json.load(open(f"{directory}/{name}.geojson"))["features"]
    invalid_labels = []
    for feature in features:
        polygon = shape(feature["geometry"])
        y, x = np.nonzero(labels == int(feature["properties"]["name"]))
        if not (polygon.is_valid and polygon.area == len(x) and shapely.contains_xy(polygon, x + 0.5, y + 0.5).all()):
            invalid_labels.append(feature["properties"]["name"])
    return features, invalid_labels


features, invalid_labels = validate_outlines("cells", mask)
noise, noise_invalid_labels = validate_outlines("noise", tifffile.imread(noise_path))
print(
    json.dumps(
        {
            "cells": len(expected),
            "markers": markers,
            "allMarkers": list(cells.uns["all_markers"]),
            "samples": sorted({*cells.obs["imageid"], *parquet["sample"], *mcmicro["imageid"]}),
            "dtypes": [str(cells.obs[name].dtype) for name in ["imageid", "CellID", "phenotype"]],
            "groups": list(group_names),
            "labelsAgree": list(cells.obs["phenotype"])
            == list(parquet["phenotype"])
            == [feature["properties"]["classification"]["name"] for feature in features],
            "noiseGeometryTypes": sorted({feature["geometry"]["type"] for feature in noise}),
            "invalidLabels": invalid_labels + noise_invalid_labels,
        }
    )
)
