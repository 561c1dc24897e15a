"""Writes one small table of cells in each format of pandas, pyarrow and anndata, and prints it as JSON."""
import json
import sys

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

directory = sys.argv[1]
row_count = 60
random = np.random.default_rng(0)
markers = ["CD3", "HLA-DR/DP", "µ"]
values = (random.gamma(2, 5, (row_count, 3)) * (random.random((row_count, 3)) < 0.6)).astype("float32").astype("float64")
obs = pd.DataFrame(
    {
        "imageid": pd.Categorical(["001", "1e3", "no"] * 20),
        "CellID": np.arange(row_count) * 70_000 + 1,
        "X_centroid": random.integers(0, 500, row_count) / 4,
        "Y_centroid": random.integers(0, 500, row_count) / 4,
        "phenotype": pd.Categorical(["T", None, "B & <T>"] * 20),
        "note": pd.array([None if row % 9 == 0 else f"row {row}" for row in range(row_count)], dtype="string"),
        "distance": [0.5, np.nan, np.nan, 2.25] * 15,
        "batch": pd.array([None, 2, 3] * 20, dtype="Int64"),
    }
)
obs.index = pd.Index([f"c{row}" for row in range(row_count)], dtype="string")
ad.settings.allow_write_nullable_strings = True


def create_anndata(matrix, frame=obs, **options):
    return ad.AnnData(matrix, obs=frame.copy(), var=pd.DataFrame(index=markers), **options)


def save_h5ad(name, data, **options):
    data.write_h5ad(f"{directory}/{name}.h5ad", convert_strings_to_categoricals=False, **options)


save_h5ad("same-dense", create_anndata(values))
save_h5ad("same-gzip", create_anndata(values.astype("float32")), compression="gzip")
save_h5ad("same-csr", create_anndata(sparse.csr_matrix(values)), compression="gzip")
save_h5ad("same-csc", create_anndata(sparse.csc_matrix(values.astype("float32"))))
position = ["X_centroid", "Y_centroid"]
save_h5ad("same-spatial", create_anndata(values, obs.drop(columns=position), obsm={"spatial": obs[position].to_numpy()}))
scimap = create_anndata(values / 100, uns={"all_markers": markers})
scimap.raw = create_anndata(values)
save_h5ad("same-scimap", scimap)
save_h5ad("lzf", create_anndata(values), compression="lzf")
save_h5ad("half", create_anndata(values.astype("float16")))
scores = pd.DataFrame({"CD3": values[:, 0] > 0, "n_counts": values.sum(axis=1)}, index=obs.index)
save_h5ad("scanpy", create_anndata(np.log1p(values), scores, uns={"log1p": {"base": None}}))
save_h5ad("restored", create_anndata(values * 10, uns={"log1p": {"base": None}}))
for name, raw_values in {"raw-before": values * 10, "raw-after": np.log1p(values * 10)}.items():
    logged = create_anndata(np.log1p(values * 10), uns={"all_markers": markers, "log1p": {"base": None}})
    logged.raw = create_anndata(raw_values)
    save_h5ad(name, logged)
names = pd.DataFrame(index=[f"Object {row // 2 + 5} in roi_{row % 2}.tiff" for row in range(row_count)])
save_h5ad("steinbock", create_anndata(values.astype("int64"), names))

table = pd.concat([pd.DataFrame(values, columns=markers, index=obs.index), obs], axis=1)
table.to_csv(f"{directory}/same.csv", index=False)
table.to_csv(f"{directory}/same-commas.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
table.to_csv(f"{directory}/same.tsv", index=False, sep="\t")
table.to_parquet(f"{directory}/same.parquet", index=False)
table.to_parquet(f"{directory}/same-v2.parquet", index=False, data_page_version="2.0")
table.astype({"CD3": "float32"}).to_parquet(f"{directory}/same-plain.parquet", index=False, use_dictionary=False, row_group_size=25)
groups = {"niche": pd.Categorical([1, 2, None] * 20), "subtype": pd.Categorical(["1.1", "1.10"] * 30)}
table.assign(**groups).to_parquet(f"{directory}/categories.parquet", index=False)
table.to_excel(f"{directory}/same.xlsx", index=False)
table = table.rename(columns={"imageid": "sample", "CellID": "cell", "X_centroid": "centroid_x", "Y_centroid": "centroid_y"})
print(json.dumps(table.astype(object).where(table.notna(), None).to_dict("list")))
