name: cellpose
summary: Finds cells with Cellpose, from the panel's nuclear and membrane channels.

params:
  image: { type: file, description: "Each sample's image." }
  panel: { type: file, default: null, description: "The panel, with channel names and roles." }
  mask: { type: file, default: null, description: "Each sample's mask. A sample that has one is not segmented." }
  model: { type: file, description: "The Cellpose model file." }
  conda: { type: string, description: "Conda packages, an environment file or a lock file." }
  gpu: { type: boolean, default: false, description: "Run Cellpose on a GPU." }
  diameter: { type: number, default: null, description: "The typical diameter of a cell in pixels." }

steps:
  stains:
    use: mix-stains
    unless: $params.mask
    keep: false
    with: { image: $params.image, panel: $params.panel }
  cellpose:
    use: command
    unless: $params.mask
    resources: { cpus: 4, memory: 8 GB }
    with:
      conda: $params.conda
      run: [python, run_cellpose.py, stains.tiff, model, $params.gpu, $params.diameter]
      inputs: { stains.tiff: $stains.image, model: $params.model }
      outputs: { mask: mask.tiff, summary: summary.csv }
  checked:
    use: check-mask
    with: { mask: $cellpose.mask }

results:
  mask: $checked.mask
  summary: $cellpose.summary
