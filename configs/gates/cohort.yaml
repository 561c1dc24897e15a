# A gating tree for the simulated cohort.
types:
  Tumour: panCK+
  Immune:
    group: true
    types:
      T cell:
        rule: CD3+
        types:
          CD8 T: CD8+
      B cell: CD20+ CD3-
      Macrophage: CD68+
