"""Usage: train-cellpose.py STAINS.tiff MASK.tiff MODEL. Briefly trains a model for the installed Cellpose on one image."""

import sys
from importlib.metadata import version

import numpy as np
import tifffile
import torch
from cellpose import dynamics, transforms

CROP_SIDE = 64


def create_network(diameter):
    """Returns an untrained network, its number of input channels, and a function that returns its weights."""
    if version("cellpose").startswith("3"):
        from cellpose.resnet_torch import CPnet

        network = CPnet([2, 32, 64, 128, 256], 3, sz=3, diam_mean=diameter)
        return network, 2, network.state_dict

    from cellpose.vit_sam import Transformer

    # The 300 million weights of the transformer's blocks are too many to train here. A block whose weights are zero is
    # the identity, so only the layers before and after the blocks are trained.
    network = Transformer(rdrop=0)
    untrained = [(name, weight) for name, weight in network.state_dict().items() if ".blocks." in name or "pos_embed" in name]
    zeros = {name: torch.zeros(1).expand(weight.shape) for name, weight in untrained}
    network.encoder.blocks, network.encoder.pos_embed = torch.nn.ModuleList(), None
    return network, 3, lambda: {**network.state_dict(), **zeros}


def main(stains_path, mask_path, model_path):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    mask = tifffile.imread(mask_path).astype(np.int32)
    diameter = float(2 * np.sqrt(np.median(np.unique(mask[mask > 0], return_counts=True)[1]) / np.pi))
    network, channel_count, get_weights = create_network(diameter)
    inputs = np.zeros((channel_count, *mask.shape), np.float32)
    inputs[:2] = [transforms.normalize99(stain) for stain in tifffile.imread(stains_path)[::-1]]
    flows = dynamics.labels_to_flows([mask], device=torch.device("cpu"))[0]
    planes = torch.tensor(np.concatenate([inputs, 5 * flows[2:4], flows[1:2]]), dtype=torch.float32)

    step_count, batch_size = (200, 2) if channel_count == 2 else (600, 4)
    optimizer = torch.optim.Adam([weight for weight in network.parameters() if weight.requires_grad])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=step_count)
    for _ in range(step_count):
        corners = random.integers(0, np.array(mask.shape) - CROP_SIDE, (batch_size, 2))
        batch = torch.stack([planes[:, y : y + CROP_SIDE, x : x + CROP_SIDE] for y, x in corners])
        predicted = network(batch[:, :channel_count])[0]
        loss = torch.nn.functional.mse_loss(predicted[:, :2], batch[:, -3:-1]) / 2
        loss += torch.nn.functional.binary_cross_entropy_with_logits(predicted[:, 2], batch[:, -1])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    torch.save(get_weights(), model_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
