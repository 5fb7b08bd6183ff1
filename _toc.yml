# A chapter that runs code is listed by its notebook (.ipynb), and any other page by its text (.md).
format: jb-book
root: book/index.ipynb
parts:
  - caption: "Part I: Foundations"
    numbered: 1
    chapters:
      - file: book/foundations/theorem.ipynb
      - file: book/foundations/networks.ipynb
      - file: book/foundations/edge-functions.ipynb
      - file: book/foundations/solvers.ipynb
      - file: book/foundations/adjoint.ipynb
      - file: book/foundations/kan-ode.ipynb
  - caption: "Part II: The replication"
    numbered: 1
    chapters:
      - file: book/replication/protocol.md
      - file: book/replication/lotka-volterra.ipynb
      - file: book/replication/scaling.ipynb
      - file: book/replication/controls.ipynb
      - file: book/replication/optimiser.ipynb
      - file: book/replication/pruning.ipynb
      - file: book/replication/formulas.ipynb
      - file: book/replication/generalisation.ipynb
      - file: book/replication/hidden-sources.ipynb
      - file: book/replication/burgers.ipynb
      - file: book/replication/schrodinger.ipynb
      - file: book/replication/allen-cahn.ipynb
      - file: book/replication/architectures.ipynb
      - file: book/replication/leankan.ipynb
      - file: book/replication/ledger.ipynb
      - file: book/replication/referee.ipynb
      - file: book/replication/differences.ipynb
      - file: book/replication/limits.ipynb
      - file: book/replication/paper-index.md
  - caption: "Part III: Your own data"
    numbered: 1
    chapters:
      - file: book/your-data/lynx-hare.ipynb
      - file: book/your-data/messy-data.ipynb
      - file: book/your-data/known-physics.ipynb
      - file: book/your-data/mechanism.ipynb
      - file: book/your-data/sindy.ipynb
      - file: book/your-data/discovery.ipynb
      - file: book/your-data/law.ipynb
  - caption: "Part IV: Speed and scale"
    numbered: 1
    chapters:
      - file: book/scale/speed.ipynb
      - file: book/scale/sweeps.ipynb
  - caption: Reference
    chapters:
      - file: book/reference/notation.md
      - file: book/reference/api.md
      - file: book/reference/command-line.md
      - file: book/reference/method.md
      - file: book/reference/reproducing.ipynb
      - file: book/reference/contributing.md
      - file: book/reference/citing.md
      - file: book/reference/bibliography.md
