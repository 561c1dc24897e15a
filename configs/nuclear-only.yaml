summary: Measures each cell's markers in its nucleus only.

modules:
  featurize:
    use: remeasure
    with: { remedy: nucleus }
