# Claims about the simulated cohort. Each comment gives the ground truth.
claims:
  Responders have more CD8 T cells: # true
    share: CD8 T
    higher_in: responder
  T cells gather beside B cells: # true
    contact: [T cell, B cell]
  Tumour cells divide more than immune cells: # true
    marker: Ki67
    higher_in: Tumour
    than: Immune
  T cells carry more CD20 than macrophages do: # false: spillover from adjacent B cells
    marker: CD20
    higher_in: T cell
    than: Macrophage
  Macrophages are denser in responders: # false
    density: Macrophage
    higher_in: responder
  Patient R1 has over 8% CD8 T cells: # true
    patient: R1
    share: CD8 T
    above: 8%
  Patient N4 has over 8% CD8 T cells: # borderline: the true share is near the cutoff
    patient: N4
    share: CD8 T
    above: 8%
