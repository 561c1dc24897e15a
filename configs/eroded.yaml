summary: Measures each cell's markers after eroding the cell by 1 µm.

modules:
  featurize:
    use: remeasure
    with: { remedy: erode }
