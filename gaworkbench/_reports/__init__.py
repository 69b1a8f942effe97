"""Running notebooks headlessly, and publishing what they found."""

from gaworkbench._reports._execute import NotebookError
from gaworkbench._reports._notebooks import copy_notebooks
from gaworkbench._reports._reproduce import reproduce

__all__ = ["NotebookError", "copy_notebooks", "reproduce"]
