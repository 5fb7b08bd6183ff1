# The environment in which PySR runs; `make pysr` creates it in .pysr.
# This build of PySR carries its Julia packages, so it needs no network once installed.
# Later ones download Julia's packages on import. This one needs NumPy 1 and Python 3.11, which is
# why it lives apart from kanode.
name: kanode-pysr
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pysr=0.16.8
  - julia=1.9.4
  - scikit-learn<1.6
  - pandas<3
