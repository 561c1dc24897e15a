name: simulate-slide
summary: Writes one simulated slide like the paper's, with its mask and panel.

params:
  cells: { type: integer, default: 235000, description: "About how many cells." }

steps:
  slide:
    use: simulate-tissue
    with: { cells: $params.cells, pixel_size: 0.32, channels: 37, seed: 1 }

outputs:
  image.ome.tiff: $slide.image
  mask.tiff: $slide.mask
  panel.csv: $slide.panel
