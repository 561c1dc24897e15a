# Findings of Risom et al. (2022) on the progression of ductal carcinoma in situ (DCIS), for the images in
# docs/worked-examples.md. Progressors and nonprogressors have DCIS, and IBC_recurrence is invasive cancer.
claims:
  Invasive cancer has fewer myoepithelial cells than normal tissue:
    { share: Myoepithelial, lower_in: IBC_recurrence, than: normal }
  Invasive cancer has fewer myoepithelial cells than DCIS:
    { share: Myoepithelial, lower_in: IBC_recurrence, than: nonprogressor }
  DCIS has more tumour cells than normal tissue: { share: Tumour, higher_in: nonprogressor, than: normal }
