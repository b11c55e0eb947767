#include "sim/sumo/file_kind.h"

FileKind file_kind(const Element *root) {
    if (words_have("configuration sumoConfiguration", root->name))
        return FILE_CONFIGURATION;
    return element_is(root, "net") ? FILE_NETWORK : FILE_OTHER;
}

bool file_kind_check(const Element *root, FileKind wanted) {
    static const char *const names[] = {"a SUMO configuration",
                                        "a SUMO network (.net.xml) or configuration (.sumocfg)",
                                        "a file of routes or an additional file"};
    if (element_is(root, "osm"))
        return REFUSE(root, "this is an OpenStreetMap file; make a network of it with "
                            "netconvert --osm-files FILE -o city.net.xml");
    if (element_is(root, "OpenDRIVE"))
        return REFUSE(root, "this is an OpenDRIVE file; make a network of it with "
                            "netconvert --opendrive-files FILE -o city.net.xml");
    if (words_have("nodes edges connections", root->name))
        return REFUSE(root,
                      "this is a plain file of %s; make a network of it with "
                      "netconvert -n NODES -e EDGES -o city.net.xml",
                      root->name);
    return (file_kind(root) == wanted && !words_have("html tripinfos fcd-export", root->name)) ||
           REFUSE(root, "a file that begins with <%s> is not %s", xml_excerpt(root->name).text,
                  names[wanted]);
}
