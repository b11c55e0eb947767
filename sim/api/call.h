// What surrounds each call of the library. Numbers are read in the C locale and rounded as IEEE 754
// has it by default, whatever the host program has chosen, and running out of memory is an error.
// All of these are settings of the calling thread alone, and are put back.
#pragma once

#include <fenv.h>
#include <locale.h>
#include <setjmp.h>

#include "base/error.h"
#include "qfleet/qfleet.h"

typedef struct {
    locale_t own_locale, hosts_locale;
    fenv_t hosts_arithmetic;
    jmp_buf recovery;
    Error error;
    qfleet_error *hosts_error;
} Call;

void call_enter(Call *call, qfleet_error *error);

// Returns `ok`.
bool call_leave(Call *call, bool ok);
bool call_leave_without_memory(Call *call);

// The body of a public function. `work` is an expression that fills `call.error` if it is false.
#define RETURN_CALL(hosts_error, work)                                                             \
    Call call;                                                                                     \
    call_enter(&call, hosts_error);                                                                \
    if (setjmp(call.recovery))                                                                     \
        return call_leave_without_memory(&call);                                                   \
    return call_leave(&call, work)
