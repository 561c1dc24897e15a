"""Tiles a real image and its mask to the size of a slide.

Arguments: the data set's directory, the directory to write to, the side in pixels, the channels, and a TIFF compression,
"none", or "zarr2" or "zarr3" for Zarr with Blosc's LZ4 or with zstd.
"""

import sys
from pathlib import Path

import numcodecs
import numpy as np
import tifffile
import zarr

source, target = Path(sys.argv[1]), Path(sys.argv[2])
side, channel_count, compression = int(sys.argv[3]), int(sys.argv[4]), sys.argv[5]

labels = tifffile.imread(source / "masks/deepcell.tif").astype(np.uint32)
tile_rows, tile_columns = (side // length + 1 for length in labels.shape)
copies = [
    [np.where(labels, labels + (y * tile_columns + x) * labels.max(), 0) for x in range(tile_columns)]
    for y in range(tile_rows)
]
tifffile.imwrite(target / "mask.tif", np.block(copies)[:side, :side].astype(np.uint32))

planes = [
    np.tile(tifffile.imread(path), (tile_rows, tile_columns))[:side, :side]
    for path in sorted(source.glob("image/*.tif"))
]
if compression == "jpeg":
    planes = [np.minimum(255, plane * (255 / np.percentile(plane, 99.9))).astype(np.uint8) for plane in planes]

if compression.startswith("zarr"):
    version = int(compression[-1])
    options = {"zarr_format": version, "compressors": numcodecs.Blosc("lz4") if version == 2 else "auto"}
    image = zarr.create_array(
        target / "image.zarr", shape=(channel_count, side, side), dtype="u2", chunks=(1, 512, 512), **options
    )
    for channel in range(channel_count):
        image[channel] = planes[channel % len(planes)]
else:
    predictor = compression in ["lzw", "zlib", "zstd"]
    layout = {} if compression == "none" else {"compression": compression, "predictor": predictor, "tile": (512, 512)}
    with tifffile.TiffWriter(target / "image.tif") as file:
        for channel in range(channel_count):
            file.write(planes[channel % len(planes)], metadata=None, **layout)
print("null")
