"""Writes one stack in many compressions and Zarr layouts, and prints its checksums and those of the lossy files."""

import itertools
import json
import os
import sys

import numcodecs
import numpy as np
import tifffile
import zarr
from zarr import codecs

from images import compute_checksums

NAMES = ["DNA", "β-catenin", "CD3"]
images = {}


def generate_stack(random, height, width):
    """Returns planes of noise, repeats and zeros, so that each compressor uses all of its block types."""
    noise = random.poisson(20, (height, width)) * random.integers(1, 3, (height, 1))
    repeats = np.tile(random.integers(0, 60_000, (41, 120)), (height // 41 + 1, width // 120 + 1))[:height, :width]
    sparse = np.where(random.random((height, width)) < 0.02, noise, 0) * (np.arange(height) > height // 2)[:, None]
    return np.stack([noise, repeats, sparse]).astype("u2")


def save_tiff(name, stack, stored=None, **options):
    tifffile.imwrite(name, stack if stored is None else stored, **{"photometric": "minisblack", **options})
    decoded = tifffile.imread(name)
    images[name] = compute_checksums(decoded if stored is None else np.moveaxis(decoded, -1, 0))


def save_tiffs(stack):
    for level, dtype, predictor in itertools.product([-5, 1, 3, 9, 19], ["u1", "u2", "f4"], [False, True]):
        options = {"compression": "zstd", "compressionargs": {"level": level}, "predictor": predictor}
        layout = {"rowsperstrip": 1000} if predictor else {"tile": (16, 48)}
        save_tiff(f"zstd{level}-{dtype}-{predictor}.tif", stack.astype(dtype), **options, **layout)
    small = stack[:, :70, :90]
    color = np.moveaxis(small, 0, -1).astype("u1")
    for index, layout in enumerate([{"tile": (32, 48)}, {"rowsperstrip": 32}]):
        save_tiff(f"jpeg-{index}.tif", small.astype("u1"), compression="jpeg", **layout)
        save_tiff(f"jpeg-color-{index}.tif", small, color, compression="jpeg", photometric="rgb", **layout)
        for dtype in ["u1", "u2", "i2"]:
            save_tiff(f"jpeg2000-{dtype}-{index}.tif", small.astype(dtype), compression="jpeg2000", **layout)


def save_zarr(name, stack, version, axes="cyx", **options):
    name = f"{len(images)}-{name}.zarr"
    stored = np.transpose(stack, ["cyx".index(axis) for axis in axes])
    axis_metadata = [{"name": "c", "type": "channel"} if axis == "c" else {"name": axis, "type": "space", "unit": "nanometer"} for axis in axes]
    scale = [{"type": "scale", "scale": [1 if axis == "c" else 250 for axis in axes]}]
    ome = {
        "multiscales": [{"axes": axis_metadata, "datasets": [{"path": "s0", "coordinateTransformations": scale}]}],
        "omero": {"channels": [{"label": label} for label in NAMES]},
    }
    group = zarr.create_group(name, zarr_format=version, attributes=ome if version == 2 else {"ome": ome})
    group.create_array("s0", shape=stored.shape, **{"dtype": stack.dtype, "chunks": (1, 128, 200), **options})[:] = stored
    images[name] = compute_checksums(stack)


def save_zarrs(stack):
    for name, shuffle in itertools.product(["lz4", "lz4hc", "blosclz", "zlib", "zstd"], [0, 1, 2]):
        dtype, block = [("u2", 0), ("f4", 4096), ("u2", 3000)][(shuffle + len(name)) % 3]
        save_zarr(f"blosc-{name}", stack.astype(dtype), 2, compressors=numcodecs.Blosc(name, 5, shuffle, block))
    for compressor in [None, numcodecs.Zlib(), numcodecs.GZip(), numcodecs.LZ4(), numcodecs.Zstd(5, checksum=True)]:
        save_zarr("odd", stack, 2, compressors=compressor, chunks=(2, 101, 151), order="F", dtype=">u2")
    save_zarr("stored", stack, 2, compressors=numcodecs.Blosc(clevel=0), chunk_key_encoding={"name": "v2", "separator": "/"})
    save_zarr("default", stack.astype("i8"), 3)
    save_zarr("last", stack, 3, "yxc", chunks=(100, 100, 3), compressors=[codecs.GzipCodec(), codecs.Crc32cCodec()])
    save_zarr("transposed", stack, 3, filters=codecs.TransposeCodec(order=(2, 0, 1)), serializer=codecs.BytesCodec(endian="big"))
    save_zarr("filled", stack + 7, 3, fill_value=7, compressors=codecs.BloscCodec(), chunk_key_encoding={"name": "v2"})
    for index_location in ["start", "end"]:
        save_zarr("shards", stack, 3, chunks=(1, 64, 64), shards={"shape": (2, 256, 128), "index_location": index_location})


def save_masks(labels):
    tifffile.imwrite("lossless-mask.tif", labels, compression="jpeg2000")
    tifffile.imwrite("lossy-mask.tif", labels, compression="jpeg2000", compressionargs={"level": 40, "reversible": False})


def save_fuzz_seeds(stack):
    """Writes small files for fuzzing, and returns the checksums of all files written before them."""
    os.mkdir("small")
    os.chdir("small")
    small = stack[:, :40, :50]
    for codec in ["zstd", "jpeg", "jpeg2000"]:
        tifffile.imwrite(f"{codec}.tif", small[0].astype("u1"), compression=codec, tile=(32, 32))
    tifffile.imwrite("zstd-strip.tif", stack[:2, :100], compression="zstd", compressionargs={"level": 19}, photometric="minisblack")
    previous_checksums = dict(images)
    for name in ["lz4", "blosclz"]:
        save_zarr(name, small, 2, compressors=numcodecs.Blosc(name, 5, 2 if name == "lz4" else 1), chunks=(1, 40, 50))
    save_zarr("shards", small, 3, chunks=(1, 20, 50), shards=(3, 40, 50))
    return previous_checksums


os.chdir(sys.argv[1])
pixels = generate_stack(np.random.default_rng(0), 300, 310)
save_tiffs(pixels)
save_zarrs(pixels)
save_masks(np.arange(64 * 64, dtype="u2").reshape(64, 64))
print(json.dumps(save_fuzz_seeds(pixels)))
