"""What a profiled program does for qfleet from within.

This folder also goes on the PYTHONPATH of profiled programs, where Python finds sitecustomize.py as
it starts. So its files import nothing of the package, and suit any Python from 3.7 on.
"""
