// Makes the frames of a city's replay from the host's copy of a region's cars.
#pragma once

#include "monitor/collect/city_replay.h"
#include "sim/core/city_fleet.h"
#include "sim/recording/city_roads.h"

// The same for every worker, since any region may come to have all the cars.
ReplayShape city_capture_shape(const Job *job);

typedef struct CityCapture CityCapture;

CityCapture *city_capture_make(const CityFleet *fleet, int32_t worker, ReplayShape shape);
void city_capture_free(CityCapture *capture); // or NULL

// Adds a frame if one is due. Each car must be with the worker in whose region it is.
void city_capture_look(CityCapture *capture, ReplayBuffer *buffer);
