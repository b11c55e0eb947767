// Preloaded under qemu-user, so that qfleet's children start in qemu too. The kernel would do that
// only after a change to the whole system (binfmt_misc).
#include <stdlib.h>
#include <unistd.h>

int execvp(const char *file, char *const arguments[]) {
    static char program[4096];
    char *words[64] = {getenv("QEMU"), "-0", arguments[0], program};
    if (readlink(file, program, sizeof program - 1) < 0) // qemu knows what /proc/self/exe means
        return -1;
    for (int i = 1; i < 60 && arguments[i]; i++)
        words[3 + i] = arguments[i];
    return execv(words[0], words);
}
