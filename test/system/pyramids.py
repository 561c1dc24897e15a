"""Writes one image with three pyramid levels in each layout that segflow reads."""

import json
import sys
from pathlib import Path

import numpy as np
import tifffile

directory = Path(sys.argv[1])
channel, y, x = np.mgrid[:2, :48, :64]
levels = [(10000 * channel + 100 * y + x).astype("<u2")[:, ::step, ::step] for step in (1, 2, 4)]


def write_pyramid(path, arrays, first_options, **writer_options):
    with tifffile.TiffWriter(path, **writer_options) as writer:
        writer.write(arrays[0], photometric="minisblack", tile=(16, 16), **first_options)
        for array in arrays[1:]:
            writer.write(array, photometric="minisblack", tile=(16, 16), subfiletype=1, metadata=None)


write_pyramid(directory / "subifds.ome.tif", levels, {"subifds": 2, "metadata": {"axes": "CYX"}}, bigtiff=True)
write_pyramid(directory / "chain.tif", levels, {"metadata": None})
write_pyramid(directory / "flat.tif", levels[:1], {"metadata": None})
(directory / "channels").mkdir()
for index in range(2):
    write_pyramid(directory / f"channels/CD{index}.tif", [level[index] for level in levels], {"subifds": 2})

store = directory / "image.zarr"
for index, level in enumerate(levels):
    (store / str(index)).mkdir(parents=True)
    metadata = {"zarr_format": 2, "shape": level.shape, "chunks": level.shape, "dtype": "<u2", "order": "C"}
    (store / f"{index}/.zarray").write_text(json.dumps({**metadata, "compressor": None, "filters": None, "fill_value": 0}))
    (store / f"{index}/0.0.0").write_bytes(level.tobytes())
(store / ".zgroup").write_text(json.dumps({"zarr_format": 2}))
multiscales = {"axes": ["c", "y", "x"], "datasets": [{"path": str(index)} for index in range(3)]}
(store / ".zattrs").write_text(json.dumps({"multiscales": [multiscales]}))
print("{}")
