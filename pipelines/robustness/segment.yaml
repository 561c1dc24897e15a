name: robustness-segment
summary: Segments the samples that have no mask, with the tasks of the segment pipeline, so that both share cached results.

params:
  sample: { type: string, description: "The parent pipeline's sample axis." }
  image: { type: file, description: "Each sample's image." }
  panel: { type: file, default: null, description: "The panel, with channel names and roles." }
  mask: { type: file, default: null, description: "Each sample's mask. A sample that has one is not segmented." }
  training_mask: { type: file, default: null, description: "Corrected masks of some samples, on which the network is fine-tuned." }
  network: { type: file, default: null, description: "A network to use instead of the pretrained one." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, if the images do not record it." }
  nucleus_diameter: { type: number, default: null, description: "The typical diameter of a nucleus in pixels." }

axes:
  sample: $params.sample

define:
  # The fine-tuned network if there are training masks, and otherwise the given one
  network: { first: [$train.network, $params.network] }

steps:
  training_mask:
    use: check-mask
    with: { mask: $params.training_mask, image: $params.image, pixel_size: $params.pixel_size }
  patches:
    use: mask-patches
    with:
      image: $params.image
      panel: $params.panel
      mask: $training_mask.mask
      network: $params.network
      pixel_size: $params.pixel_size
      nucleus_diameter: $params.nucleus_diameter
  train:
    use: train-network
    with: { patches: { gather: $patches.patches, over: [sample] }, network: $params.network }
  segment:
    use: segment
    unless: $params.mask
    with:
      image: $params.image
      panel: $params.panel
      network: $network
      pixel_size: $params.pixel_size
      nucleus_diameter: $params.nucleus_diameter

results:
  mask: $segment.mask
  summary: $segment.summary
  trained: $train.network
  network: $network
