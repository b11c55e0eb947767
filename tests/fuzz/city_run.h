// Apart from fuzz_sumo.c, since the reader's own names collide with the simulation's.
#pragma once

// Makes a city of a configuration that has been read, and steps it for a few seconds.
void city_run(const char *path);
