"""Tell a user what a fit found, and how far to trust it."""

lazy from kanode.report.forecast import Forecast, hold_out
lazy from kanode.report.page import write_report
lazy from kanode.report.summary import Summary

__all__ = ["Forecast", "Summary", "hold_out", "write_report"]
