"""Times a brute-force search in PyTorch, from an array in main memory to neighbors in main memory.

Arguments: the matrix as .npy, and k. Prints null if PyTorch or a supported GPU is unavailable.
"""

import importlib.util
import json
import sys
import time

import numpy as np

BLOCK_PAIRS = 2**29


def search_neighbors(x, k, device):
    points = torch.from_numpy(x).to(device)
    half_norms = points.square().sum(dim=1) / 2
    blocks = points.split(max(1, BLOCK_PAIRS // len(x)))
    nearest = [
        torch.addmm(half_norms, block, points.T, alpha=-1).topk(k + 1, largest=False).indices for block in blocks
    ]
    return torch.cat(nearest).cpu()


def time_search(device):
    matrix, k = np.load(sys.argv[1]), int(sys.argv[2])
    x = (matrix - matrix.mean(axis=0)).astype(np.float32)
    search_neighbors(x[:10_000], k, device)
    start = time.perf_counter()
    search_neighbors(x, k, device)
    return time.perf_counter() - start


seconds = None
if importlib.util.find_spec("torch"):
    import torch

    if torch.accelerator.is_available():
        seconds = time_search(torch.accelerator.current_accelerator())
print(json.dumps(seconds))
