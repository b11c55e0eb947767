// A recording as MCAP: its topics, and what each snapshot adds to them.
#pragma once

#include "sim/recording/kept_part.h"
#include "sim/recording/recording.h"

typedef struct McapRecording McapRecording;

// `folder` is the run's. NULL on failure.
McapRecording *mcap_recording_begin(Scenario *scenario, Output *output, const char *folder,
                                    KeptPart kept, Error *error);

// `cars` are all those of the world, as that control step begins.
bool mcap_recording_add(McapRecording *recording, int64_t step, const RecordedCar *cars,
                        Error *error);

// Writes the rest, even after a failure, and frees the recording.
bool mcap_recording_end(McapRecording *recording, Error *error);
