# Findings of Keren et al. (2018) on triple-negative breast cancer, for the tables in docs/worked-examples.md.
types:
  Immune: { except: [Tumour, Mesenchymal, Endothelial, Other] }
radius: 39 px
claims:
  Tumour and immune cells touch more in mixed tumours: { contact: [Tumour, Immune], higher_in: mixed }
  Immune cells are farther from tumour cells in compartmentalized tumours:
    { distance: Immune, to: Tumour, higher_in: compartmentalized }
  Patients with compartmentalized tumours live longer:
    { survival: longer, in: compartmentalized, time: survival_days, event: died }
