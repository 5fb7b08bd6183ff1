"""Every threshold of `fit` and `find_formula`, each with its reason. Nothing here can change."""
