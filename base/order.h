// The result of a comparison function, as qsort and json_sort want it.
#pragma once

// -1 if `a` is the lesser, 1 if it is the greater, and 0 if they are equal or one is NaN.
static inline int order_ascending(double a, double b) {
    return (a > b) - (a < b);
}

static inline int order_descending(double a, double b) {
    return order_ascending(b, a);
}
