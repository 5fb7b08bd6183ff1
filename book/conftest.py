"""Settings for nbval, which runs the chapters again and compares their outputs."""


def pytest_collectstart(collector):
    # Progress bars go to stderr, which the notebooks do not keep.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)
