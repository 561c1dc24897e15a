summary: Measures each cell by median intensity instead of mean intensity.

modules:
  featurize:
    with: { statistic: median }
