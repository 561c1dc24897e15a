name: predict-shares
summary: Fits an error model to two masks, and asks whether it predicts how the cell types' shares differ between them.

params:
  samples: { type: file, description: "A sheet with sample, image, reference and mask columns." }
  panel: { type: file }
  gates: { type: file }
  replicates: { type: integer, default: 3 }

axes:
  sample: { rows: $params.samples, files: [image, reference, mask] }
  source: [reference, real, simulated]
  replicate: { count: $params.replicates }

steps:
  fit:
    use: fit-error-model
    with:
      references: { gather: $sample.reference, over: all }
      masks: { gather: $sample.mask, over: all }
      drawn: all
  simulate:
    use: realistic-errors
    with: { mask: $sample.reference, errors: $fit.errors, seed: $replicate }
  features:
    use: featurize
    with:
      image: $sample.image
      panel: $params.panel
      mask: { pick: { reference: $sample.reference, real: $sample.mask, simulated: $simulate.mask }, at: { source: $source } }
  pooled: { use: concat, with: { tables: { gather: $features.cells, over: [sample] } } }
  phenotype: { use: gmm-gate, with: { cells: $pooled.cells, gates: $params.gates } }
  shares: { use: type-shares, with: { cells: $pooled.cells, labels: $phenotype.labels, gates: $params.gates } }

outputs:
  errors.yaml: $fit.errors
  agreement.csv: $fit.agreement
  shares.csv: { gather: $shares.shares, over: all }
