# The perturbation constants that Bruhns et al. (2025) used for their CODEX liver slide. They replace calibration:
#
#   segflow run error-study --config paper --config paper-constants --param samples=...
#
# The constants produce the stated F1 levels only on that slide. The morphological opening erases most cells if they are
# smaller, so check tables/masks.csv. Shifts are in pixels, and angles in degrees.
summary: Replaces calibration in error-study with the paper's perturbation constants. Apply it after the paper config.
params:
  literal_constants: { type: boolean, default: true, description: "Skip the calibrate step, whose result this config does not use." }
steps:
  calibrate: { unless: $params.literal_constants }
  perturb:
    with:
      strength:
        pick:
          70:
            scale: [0.93, 1.04]
            shift: 7
            rotation: 1
            shear: 0
            whole_pixels: true
            threshold: 0
            opening: octagon
            gaps: always
          80:
            scale: [0.87, 1.10]
            shift: 6
            rotation: 6
            shear: 6
            whole_pixels: true
            threshold: 0
            opening: octagon
            gaps: always
          90:
            scale: [0.88, 1.08]
            shift: 5
            rotation: 5
            shear: 5
            whole_pixels: true
            threshold: 0
            opening: octagon
            gaps: always
          100:
            scale: [0.80, 1.14]
            shift: 1
            rotation: 1
            shear: 1
            whole_pixels: true
            threshold: 0
            opening: octagon
            gaps: always
        at: { f1: $f1 }
