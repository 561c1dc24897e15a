summary: In robustness, distorts each cell's outline at random, as Bruhns et al. (2025) did, in place of plausible errors.

params: { calibration: true }

steps:
  perturb:
    use: perturb
    with: { strength: $calibrate.strength }

modules:
  assess-mask: { with: { accuracy_only: true } }
