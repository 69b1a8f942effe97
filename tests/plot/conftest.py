import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def legend():
    """The entries of a legend. It draws the figure, which fails if matplotlib cannot typeset a name."""

    def entries(ax):
        ax.figure.canvas.draw()
        return [text.get_text() for text in ax.get_legend().get_texts()]

    return entries
