"""qfleet script long_loop.py short_loop.py --scenario studio-traffic --fast"""

from studio_driver import drive

drive([4, 13, 9, 4], speed=0.4)
