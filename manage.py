#!/usr/bin/env python
from loomweb.cli import main

if __name__ == "__main__":
    main()
