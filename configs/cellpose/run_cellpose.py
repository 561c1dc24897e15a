"""Usage: run_cellpose.py STAINS.tiff MODEL USE_GPU [DIAMETER]. Writes mask.tiff and summary.csv with Cellpose 3 or 4.

STAINS.tiff has a nuclear channel and a membrane channel, in that order. USE_GPU is "true" or "false".
"""

import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tifffile
import torch
from cellpose.models import CellposeModel

# The `cpus` that the step requests.
MAX_THREAD_COUNT = 4
# A weight that only the networks of each major version have. Both versions load other files without an error.
WEIGHT_NAMES = {3: "output.2.weight", 4: "W2"}


def validate_model(path, installed_version):
    """Exits with a message unless the file at `path` has the weights of Cellpose `installed_version`."""
    try:
        names = {name.removeprefix("module.") for name in torch.load(path, map_location="cpu", weights_only=True)}
    except Exception:
        names = set()
    model_version = next((major for major, name in WEIGHT_NAMES.items() if name in names), None)
    if model_version is None:
        sys.exit("The file that cellpose_model names is not a Cellpose model.")
    if model_version != installed_version:
        sys.exit(
            f"The model is for Cellpose {model_version}, and the environment has Cellpose {installed_version}. "
            f"Add --param cellpose_conda=cellpose={model_version}."
        )


def main(stains_path, model_path, use_gpu, diameter=None):
    torch.set_num_threads(min(MAX_THREAD_COUNT, torch.get_num_threads()))
    installed_version = int(version("cellpose").split(".")[0])
    validate_model(model_path, installed_version)
    # Most CPUs emulate bfloat16, which is the default of Cellpose 4.
    model_options = {"use_bfloat16": use_gpu == "true"} if installed_version == 4 else {}
    model = CellposeModel(gpu=use_gpu == "true", pretrained_model=str(Path(model_path).resolve()), **model_options)
    if use_gpu == "true" and not model.gpu:
        sys.exit("cellpose_gpu is true, but PyTorch finds no GPU.")

    nuclear, membrane = tifffile.imread(stains_path)
    # Cellpose outlines what its first channel shows, and uses the second for nuclei.
    channels = np.stack([membrane, nuclear] if np.ptp(membrane) > 0 else [nuclear, np.zeros_like(nuclear)])
    eval_options = {"channels": [1, 2]} if installed_version == 3 else {}
    labels = model.eval(channels, channel_axis=0, diameter=diameter and float(diameter), **eval_options)[0]
    areas = np.unique(labels[labels > 0], return_counts=True)[1]
    if areas.size == 0:
        sys.exit("Cellpose found no cells. Check the model, cell_diameter and the roles in the panel.")
    tifffile.imwrite("mask.tiff", labels.astype(np.uint32), compression="zlib")
    Path("summary.csv").write_text(f"cells,cell_diameter\n{areas.size},{2 * np.sqrt(np.median(areas) / np.pi):.6g}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
