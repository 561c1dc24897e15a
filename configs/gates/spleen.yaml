# A gating tree for the imaging mass cytometry spleen panel of ImmuneDynamics/Spectre.
# - CD45 is omitted, because red pulp macrophages stain too weakly for it.
# - T cells need not be CD20-, because T cells inside a follicle have CD20 spillover from adjacent B cells.
# - CD8a correlates with CD20, whose metal tag is one mass unit lighter, and also stains the sinusoids. Its threshold is
#   therefore high, and some CD8 T cells are labeled only as T cell.
# - Nearly all CD11b+ cells are also CD68+, so CD68 alone identifies the myeloid cells.
types:
  Lymphocytes:
    group: true
    types:
      B cell: CD20+ CD3-
      T cell:
        rule: CD3+
        types:
          CD4 T: CD4+ CD8a-
          CD8 T: CD8a+ CD4-
  Myeloid: CD68+ CD3- CD20-
