name: segment
summary: Finds whole cells and nuclei in raw channels with a small neural network, which one corrected mask can fine-tune.

params:
  samples:
    type: file
    default: null
    description: "A sample sheet with sample and image columns, and optional training_mask and reference columns. Without it, colon is simulated."
  panel: { type: file, default: null, description: "A panel with channel, name and role columns. It needs a nuclear role; membrane roles help." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, for scale bars and the estimate of the scale, if the images do not record it." }
  nucleus_diameter: { type: number, default: null, description: "The typical diameter of a nucleus in pixels. By default, it is estimated for each image." }
  hot_pixels: { type: number, default: null, description: "Clip pixels that exceed all their neighbors by more than this value. 50 suits IMC." }
  network: { type: file, default: null, description: "The segment.network of an earlier run, used instead of the pretrained network." }
  figures: { type: boolean, default: true, description: "Draw each field, and write the report." }
  exports: { type: boolean, default: true, description: "Export the cells for scanpy, scimap and QuPath." }

axes:
  sample:
    rows: $params.samples
    key: sample
    files: [image, training_mask, reference]
    optional: [training_mask, reference]
    default: [{ sample: simulated-1 }]

define:
  # "first" takes the first value that exists, so a simulated value stands in for a missing input.
  image: { first: [$hot_pixels.image, $sample.image, $simulate.image] }
  panel: { first: [$params.panel, $simulate.panel] }
  reference_mask: { first: [$reference.mask, $simulate.mask] }

  # The tables that the outputs and the report share
  tables:
    summary: { gather: $segment.summary, over: all }
    accuracy: { gather: $score.scores, over: all }

steps:
  simulate:
    use: simulate-colon
    unless: $params.samples
    with: { seed: $sample, cells: 1000, pixel_size: $params.pixel_size }
  hot_pixels:
    use: filter-hot-pixels
    when: $params.hot_pixels
    with: { image: { first: [$sample.image, $simulate.image] }, threshold: $params.hot_pixels }

  # Fine-tuning. The training masks of all samples train one network.
  training_mask:
    use: check-mask
    with: { mask: $sample.training_mask, image: $sample.image, pixel_size: $params.pixel_size }
  patches:
    use: mask-patches
    with:
      image: $image
      panel: $panel
      mask: $training_mask.mask
      network: $params.network
      pixel_size: $params.pixel_size
      nucleus_diameter: $params.nucleus_diameter
  train:
    use: train-network
    with: { patches: { gather: $patches.patches, over: [sample] }, network: $params.network }
  count_training:
    use: count-cells
    with: { masks: { cells: $training_mask.mask } }

  # Cells
  segment:
    use: segment
    with:
      image: $image
      panel: $panel
      network: { first: [$train.network, $params.network] }
      pixel_size: $params.pixel_size
      nucleus_diameter: $params.nucleus_diameter
  features:
    use: featurize
    with: { image: $image, panel: $panel, mask: $segment.mask }
  pooled:
    use: concat
    keep: false
    with: { tables: { gather: $features.cells, over: [sample] } }

  # Accuracy
  reference:
    use: check-mask
    with: { mask: $sample.reference, image: $sample.image, pixel_size: $params.pixel_size, allow_borders: true }
  score:
    use: compare-borders
    when: $reference_mask
    with: { reference: $reference_mask, mask: $segment.mask, leave_out: $patches.known }

  # Exports
  export_mcmicro:
    use: mcmicro-table
    when: $params.exports
    keep: false
    with: { cells: $features.cells, mask: $segment.mask }
  export_outlines:
    use: cell-outlines
    when: $params.exports
    keep: false
    with: { mask: $segment.mask, cells: $features.cells, markers: false }

  # Presentation
  field:
    use: draw-field
    when: $params.figures
    with: { image: $image, panel: $panel, mask: $segment.mask, nuclei: $segment.nuclei, pixel_size: $params.pixel_size }
  report:
    use: segment-report
    with:
      pipeline: $pipeline
      network: $params.network
      fields: { gather: $field.picture, over: [sample] }
      tables:
        summary: $tables.summary
        accuracy: $tables.accuracy
        training: { gather: $count_training.counts, over: all }

outputs:
  masks/{sample}.tiff: $segment.mask
  nuclei/{sample}.tiff: $segment.nuclei
  segment.network: $train.network
  tables/cells.csv: $pooled.cells
  tables/summary.csv: $tables.summary
  tables/accuracy.csv: $tables.accuracy
  exports/cells: { from: $pooled.cells, formats: [h5ad, parquet], when: $params.exports }
  exports/mcmicro/{sample}.csv: $export_mcmicro.table
  exports/qupath/{sample}.geojson: $export_outlines.outlines
  fields/{sample}.svg: $field.picture
  report.html: $report.report

results:
  mask: $segment.mask
  nuclei: $segment.nuclei
  cells: $features.cells
