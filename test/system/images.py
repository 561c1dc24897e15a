"""`write DIRECTORY` saves images and masks as tifffile and SciPy do, and `read FILE` describes a TIFF."""

import itertools
import json
import os
import sys

import numpy as np
import scipy.sparse
import tifffile

NAMES = ["DNA", "β-catenin", "CD3"]


def compute_checksums(stack):
    return [float(plane.ravel().astype(float) @ (np.arange(plane.size) % 251)) for plane in stack]


def write_images(random):
    images = {}

    def save_tiff(name, stack, stored=None, **options):
        tifffile.imwrite(name, stack if stored is None else stored, photometric="minisblack", **options)
        images[name] = compute_checksums(stack)

    values = random.integers(-2000, 2000, (3, 140, 90))
    types = ["u1", "i2", "u4", "i8", "f2", "f4", "f8"]
    codecs = [(None, False), ("packbits", False), ("lzw", False), ("lzw", True), ("zlib", True)]
    for dtype, order, (codec, predictor), chunky in itertools.product(types, "<>", codecs, [False, True]):
        stack = (values % 250 if dtype[0] == "u" else values).astype(dtype)
        layout = {"planarconfig": "contig", "tile": (32, 48)} if chunky else {"rowsperstrip": 100, "bigtiff": True}
        stored = np.moveaxis(stack, 0, -1) if chunky else stack
        if not (dtype == "i8" and predictor):
            save_tiff(f"{len(images)}-{dtype}-{codec}.tif", stack, stored, byteorder=order, compression=codec, predictor=predictor, **layout)

    stack = values.astype("f4")
    imagej = {"imagej": True, "resolution": (4, 4), "metadata": {"Labels": NAMES, "unit": "um", "Info": "about"}}
    save_tiff("imagej-little.tif", stack, **imagej)
    save_tiff("imagej-big.tif", stack, byteorder=">", truncate=True, **imagej)
    save_tiff("one-directory.tif", stack, truncate=True)
    save_tiff("channels-last.tif", stack, np.moveaxis(stack, 0, -1))
    with tifffile.TiffWriter("pyramid.ome.tif") as file:
        metadata = {"axes": "CYX", "Channel": {"Name": NAMES}, "PhysicalSizeX": 0.25}
        file.write(stack, photometric="minisblack", subifds=1, metadata=metadata)
        file.write(stack[:, ::2, ::2], photometric="minisblack", subfiletype=1)
        file.write(np.zeros((20, 20, 3), "u1"), photometric="rgb", metadata={"Name": "thumbnail"})
    images["pyramid.ome.tif"] = compute_checksums(stack)
    return images


def write_masks(random):
    labels = random.choice([0, 0, 3, 70_000], (20, 30))
    for layout in ["csr", "csc", "coo"]:
        scipy.sparse.save_npz(f"{layout}.npz", scipy.sparse.coo_array(labels).asformat(layout))
    np.savez_compressed("dense.npz", labels)
    np.save("dense.npy", np.asfortranarray(labels))
    return labels.ravel().tolist()


def describe_tiff(path):
    with tifffile.TiffFile(path) as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        return {
            "checksums": compute_checksums(file.asarray()),
            "channels": [channel["Name"] for channel in pixels["Channel"]],
            "pixelSize": pixels["PhysicalSizeX"],
            "isBigTiff": file.is_bigtiff,
        }


if __name__ == "__main__":
    action, path = sys.argv[1:]
    if action == "write":
        os.chdir(path)
        generator = np.random.default_rng(0)
        print(json.dumps({"images": write_images(generator), "labels": write_masks(generator)}))
    else:
        print(json.dumps(describe_tiff(path)))
