# The gating tree of Bruhns et al. (2025), PLoS Comput Biol 21(9): e1013350, for their CODEX liver panel.
types:
  Immune:
    rule: CD45+ HNFalpha-
    types:
      Lymphocytes:
        group: true
        types:
          T cell:
            rule: CD3+
            types:
              MAIT: TCRVa+ CD161+
              CD8 T: CD8+ CD4- TCRVa-
              CD4 T: CD4+ CD8- TCRVa- FoxP3-
              Treg: CD4+ CD8- TCRVa- FoxP3+ CD25+
          B cell: CD3- CD15- CD19+
          NK cell: CD3- CD56+
      Myeloid:
        group: true
        rule: CD3-
        types:
          Neutrophil: CD15+ CD66b+
          Kupffer: CD68+ CD163-
          M2 macrophage: CD163+
          Dendritic: CD11c+ HLADR+
  Parenchymal:
    rule: CD45-
    types:
      Hepatocyte/tumour: HNFalpha+
      Biliary: HNFalpha- pancytokeratin+ EPCAM+
      # The LYVE-1 signs match the authors' scripts, although LSECs are usually described as LYVE-1+.
      Vascular endothelial: HNFalpha- CD34+ aSMA+ LYVE-1+
      LSEC: HNFalpha- LYVE-1-
