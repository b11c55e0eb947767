// A report in Prometheus's text format, in base units.
#pragma once

#include "base/json.h"

JsonPrinter prometheus_print;
