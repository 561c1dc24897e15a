name: pretrain
summary: Trains the network that ships with segflow, from random weights, on simulated tissue alone.

params:
  steps: { type: integer, default: 4200, description: "The number of batches." }
  batch_size: { type: integer, default: 6, description: "The number of simulated fields in a batch." }

steps:
  pretrain:
    use: pretrain-network
    with: { steps: $params.steps, batch_size: $params.batch_size, side: 96, learning_rate: 0.012, seed: 0 }

outputs:
  pretrained.network: $pretrain.network
