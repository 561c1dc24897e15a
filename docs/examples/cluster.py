"""Usage: cluster.py CELLS.csv CLUSTERS LABELS.csv. Ward clustering of a segflow table of cells."""

import sys

import pandas as pd
from sklearn.cluster import AgglomerativeClustering

KEYS = ["sample", "cell"]

cells = pd.read_csv(sys.argv[1], dtype={"sample": str}, keep_default_na=False)
keys = [name for name in KEYS if name in cells]
# The marker and nuclear stain columns are between the key columns and "area", the first geometry column.
values = cells.loc[:, :"area"].drop(columns=[*keys, "area"])
labels = AgglomerativeClustering(n_clusters=int(sys.argv[2])).fit_predict(values)
cells[keys].assign(label=labels).to_csv(sys.argv[3], index=False)
