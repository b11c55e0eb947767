"""The Python half of `qfleet script`. Nothing here is for import by users.

One process, the conductor, is the run's program and drives all the scripts' cars. Each script has
a process of its own. In every control step the conductor gives each of those a turn, in which its
threads run one at a time until all wait for a later step. So nothing depends on the machine's pace.
"""
