name: fit-errors
summary: Fits an error model for --config realistic-errors by comparing your segmenter's masks with reference masks.

params:
  samples:
    type: file
    default: null
    description: "A sample sheet with sample, mask and reference columns, and x and y if a reference is a crop. Without it, known errors are added to simulated tissue."
  drawn:
    type: enum
    values: [auto, all, part]
    default: auto
    description: "Whether each reference mask covers its whole image or only some regions."

axes:
  sample:
    rows: $params.samples
    key: sample
    files: [mask, reference]
    optional: [reference, x, y]
    default: [{ sample: simulated }]

steps:
  # Without a sample sheet, errors are planted in simulated tissue at known rates.
  simulate:
    use: simulate-tissue
    unless: $params.samples
    with: { channels: 1, pixel_size: 1 }
  planted:
    use: realistic-errors
    with:
      mask: $simulate.mask
      errors: { merge: 0.08, split: 0.05, miss: 0.06, invent: 0.02, size: 0.95, boundary: 0.15 }

  # Each mask is aligned with its reference, and one model is fitted to all pairs.
  align:
    use: align-masks
    with:
      reference: { first: [$sample.reference, $simulate.mask] }
      mask: { first: [$sample.mask, $planted.mask] }
      x: $sample.x
      y: $sample.y
  fit:
    use: fit-error-model
    with:
      references: { gather: $align.reference, over: all }
      masks: { gather: $align.mask, over: all }
      drawn: $params.drawn
  report:
    use: fit-errors-report
    with:
      pipeline: $pipeline
      tables: { rates: $fit.rates, agreement: $fit.agreement, counts: $fit.counts }

outputs:
  errors.yaml: $fit.errors
  tables/rates.csv: $fit.rates
  tables/agreement.csv: $fit.agreement
  report.html: $report.report
