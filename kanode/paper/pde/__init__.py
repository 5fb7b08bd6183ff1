"""The partial differential equations: Sections III.2 and III.3, and Appendices B and C."""
