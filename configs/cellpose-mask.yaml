# With this config, the sample sheet needs no mask column.
summary: In error-study, segments each image with Cellpose and uses the result as the reference mask.

params:
  cellpose_model: { type: file, description: "A Cellpose model file, such as ~/.cellpose/models/cpsam or one that you trained." }
  cellpose_conda: { type: string, default: cellpose=4.1.1, description: "Conda packages or a lock file. A model of Cellpose 2 or 3 needs cellpose=3.1.1.3." }
  cellpose_gpu: { type: boolean, default: false, description: "Run Cellpose on a GPU." }
  cell_diameter: { type: number, default: null, description: "The typical diameter of a cell in pixels. By default, the model's." }

axes:
  sample: { rows: $params.samples, files: [image] }

steps:
  segment:
    use: cellpose/segment.yaml
    with:
      image: $image
      panel: $panel
      model: $params.cellpose_model
      conda: $params.cellpose_conda
      gpu: $params.cellpose_gpu
      diameter: $params.cell_diameter
  reference:
    with: { mask: $segment.mask }

outputs:
  masks/{sample}.tiff: $segment.mask
