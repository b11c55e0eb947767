// A worker process: it owns one block of cars and steps it, tick by tick, in time with its peers.
#pragma once

int worker_main(int argc, char **argv);
