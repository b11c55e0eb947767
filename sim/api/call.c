#include "sim/api/call.h"

#include <stdio.h>

#include "base/build.h"
#include "base/memory.h"

_Static_assert((int)QFLEET_FAILED == (int)STATUS_FAILED &&
                   (int)QFLEET_BAD_INPUT == (int)STATUS_BAD_INPUT &&
                   (int)QFLEET_UNAVAILABLE == (int)STATUS_UNAVAILABLE,
               "the statuses are the program's");

void call_enter(Call *call, qfleet_error *error) {
    call->hosts_error = error;
    call->own_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    call->hosts_locale = uselocale(call->own_locale);
    fegetenv(&call->hosts_arithmetic);
    fesetenv(FE_DFL_ENV);
    memory_recovery = &call->recovery;
}

bool call_leave(Call *call, bool ok) {
    memory_recovery = NULL;
    fesetenv(&call->hosts_arithmetic);
    uselocale(call->hosts_locale);
    freelocale(call->own_locale);
    qfleet_error *error = call->hosts_error;
    if (!ok && error) {
        error->status =
            call->error.status == STATUS_USAGE ? QFLEET_BAD_INPUT : (int)call->error.status;
        snprintf(error->message, sizeof error->message, "%s", call->error.message);
    }
    return ok;
}

bool call_leave_without_memory(Call *call) {
    return call_leave(call, FAIL(&call->error, STATUS_FAILED, "out of memory"));
}

const char *qfleet_version(void) {
    return build_version;
}
