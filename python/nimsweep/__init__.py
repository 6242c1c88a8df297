"""Exact Grundy values and proved periods of take-and-break heap games.

>>> import nimsweep
>>> game = nimsweep.Game("kayles")
>>> game.status, game.period, game[10**18]
('proved', 12, 1)

`run` sweeps whole families into a dataset, and `open` reads one.
"""

from ._dataset import Dataset, open, run
from ._find import Found, find
from ._game import Game
from ._native import VERSION, canonical

__version__ = VERSION
__all__ = ["Dataset", "Found", "Game", "canonical", "find", "open", "run"]
