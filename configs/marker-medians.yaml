summary: Measures each cell's markers by median intensity. Nuclear stains still use the mean, for quality control.

modules:
  featurize:
    use: remeasure
    with: { remedy: median }
