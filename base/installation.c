#include "base/installation.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdlib.h>

#include "base/build.h"

static bool own_folder_find(char folder[PATH_MAX]) {
    static const char anchor = 0;
    struct link_map *object = NULL;
    if (dladdr1(&anchor, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0])
        return dlinfo(object, RTLD_DI_ORIGIN, folder) == 0;
    return realpath("/proc/self/exe", folder) && dirname(folder);
}

bool installation_find(const char *name, Path *path) {
    char folder[PATH_MAX];
    return own_folder_find(folder) && file_exists((*path = path_join(folder, name)).text);
}

bool checkout_find(const char *name, Path *path) {
    return !installation_find("../share/qfleet", path) &&
           file_exists((*path = path_join(build_source_folder, name)).text);
}
