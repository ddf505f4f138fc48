"""The tests on other people's data fail, and do not skip, if they are asked for and the data is missing."""

import pytest
from rig import OUTSIDE


def pytest_runtest_setup(item):
    if item.get_closest_marker("outside") and not (OUTSIDE / "real").is_dir():
        pytest.fail(f"{OUTSIDE} lacks the outside data; see lab/README.md", pytrace=False)
