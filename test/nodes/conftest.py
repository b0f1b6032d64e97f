import pytest
from graph import Graph


@pytest.fixture
def graph():
    with Graph() as private:
        yield private
