import pytest

from gaworkbench import routes


@pytest.fixture(scope="session")
def town():
    return routes.load("town58")


@pytest.fixture(scope="session")
def plain(town):
    return routes.RouteProblem(town, 0, 57)


@pytest.fixture(scope="session")
def slowed(town):
    return routes.RouteProblem(town, 0, 57, delayed=town.graph["delayed"])
