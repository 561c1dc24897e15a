summary: In error-study or robustness, adds merged, split, missed and invented cells, at rates calibrated to each F1 level.

params:
  errors: { type: file, default: null, description: "An error model from fit-errors. By default, a generic model." }
  calibration: { type: boolean, default: true, description: "Run the calibrate step, which robustness otherwise skips." }

steps:
  calibrate:
    use: calibrate-errors
    with: { errors: $params.errors }
  perturb:
    use: realistic-errors
    with: { errors: $calibrate.errors, strength: null }

modules:
  assess-mask: { with: { accuracy_only: true } }
  # These errors lose so many cells that few would be in every replicate, so this overrides the paper config.
  common-cells: { with: { drop_lost: false } }
