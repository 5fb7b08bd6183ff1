title: KAN-ODEs
author: The kanode developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "build", "dist", "**.ipynb_checkpoints"]

# Once the project is published, give its address here, and nowhere else. Every chapter's
# instructions, its link to Binder and the book's BibTeX entry then use it.
repository:
  url: ""

html:
  favicon: book/_static/favicon.svg

# `make` executes the chapters with papermill first, so the build only renders them.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  local_extensions: {book.site: .}
  config:
    # Jupyter Book's usual list has sphinx_thebe too, whose script fails with this theme.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx_multitoc_numbering
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline # so that maths needs no other host
      - book.site
    autodoc_inherit_docstrings: false
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_reference_style: author_year
    default_role: code
    html_context: {default_mode: auto}
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_static_path: [book/_static]
    mathjax3_config: {options: {menuOptions: {settings: {inTabOrder: false}}}}
    myst_heading_anchors: 3
    napoleon_attr_annotations: false
    napoleon_use_ivar: true
    nb_merge_streams: true
    smartquotes: false
