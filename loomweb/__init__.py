import sys

from loomweb.moved import MovedModules

__version__ = "0.1.0"

sys.meta_path.insert(0, MovedModules())
