title: KAN-ODEs
author: The kanode developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "build", "dist", "**.ipynb_checkpoints"]

# `make` executes the chapters with papermill first, so the build only renders them.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_reference_style: author_year
    html_css_files: [book.css]
    html_static_path: [book/_static]
    myst_heading_anchors: 3
    nb_merge_streams: true
