"""A model whose trees are read from one library's own structures."""

from abc import abstractmethod
from functools import cached_property

from reportgen.engine.forest import Forest
from reportgen.errors import ReportgenError, UnsupportedModelError
from reportgen.models.base import Capability, Model
from reportgen.models.unreadable import unknown_layout


class LibraryModel(Model):
    @abstractmethod
    def read_forest(self) -> Forest | str:
        """The trees in use, or why they are no forest."""

    @cached_property
    def _reading(self) -> Forest | str:
        """A layout that is new to us costs the measures that need the trees, and no others."""
        try:
            return self.read_forest()
        except (ReportgenError, MemoryError):
            raise
        except Exception as error:
            return str(unknown_layout(self.package, error))

    @property
    def forest(self) -> Forest:
        if isinstance(self._reading, str):
            raise UnsupportedModelError(self._reading)
        return self._reading

    def lacks(self, capability: Capability) -> str | None:
        is_lacking = capability in ("trees", "forest") and isinstance(self._reading, str)
        return str(self._reading) if is_lacking else None
