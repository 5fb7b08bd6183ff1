# An alternative to the .venv that `make` creates. From the top of the repository:
#
#   conda env create --file environment.yml
#   conda activate kanode
#   make VENV="$CONDA_PREFIX"
#
# pip installs the locked versions, so that the chapters print the same numbers in either.
name: kanode
channels:
  - conda-forge
dependencies:
  - python=3.15
  - make
  - pip
  - pip:
      - --requirement requirements.lock
      - --editable .
