# Binder builds this environment, and then runs postBuild in it.
channels:
  - conda-forge
dependencies:
  - python=3.15
  - make
  - pip
