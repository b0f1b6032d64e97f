import pytest

from axpomcp_ros.nodes.processes import Graph


@pytest.fixture
def graph():
    with Graph() as private:
        yield private
