"""Section III.1.2 and Appendix A: pruning, formulas and generalisation."""
