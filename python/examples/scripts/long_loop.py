"""qfleet script long_loop.py short_loop.py --scenario studio-traffic --fast"""

from studio_driver import drive

drive([10, 4, 20, 10], speed=0.4)
