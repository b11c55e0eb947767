// qfleet schema

#include "sim/settings/schema.h"
#include "cli/command.h"

int command_schema(int argc, char **argv) {
    const struct argp parser = {.doc = "Print the JSON Schema of a scenario, for editors.\v"
                                       "Example: qfleet schema > qfleet.schema.json"};
    argp_parse(&parser, argc, argv, 0, NULL, NULL);
    json_t *schema = schema_make();
    json_print(schema, stdout);
    json_decref(schema);
    return STATUS_OK;
}
