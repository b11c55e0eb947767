// qfleet keygen

#include "cli/command.h"
#include "comms/transport/auth.h"

static error_t option_parse(int option, char *value, struct argp_state *state) {
    const char **path = state->input;
    if (option == ARGP_KEY_ARG && !*path)
        *path = value;
    else if (option == ARGP_KEY_NO_ARGS)
        argp_error(state, "name the file to write, such as fleet.key");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int command_keygen(int argc, char **argv) {
    const struct argp parser = {
        NULL, option_parse, "FILE",
        .doc = "Write a new secret key for 'qfleet run --cluster'. Every host needs a copy.\v"
               "Example: qfleet keygen fleet.key"};
    const char *path = NULL;
    argp_parse(&parser, argc, argv, 0, NULL, (void *)&path);
    AuthKey key;
    Error error;
    if (!auth_key_make(&key, &error) || !auth_key_save(&key, path, &error))
        return command_fail(&error);
    printf("Wrote %s. Copy it to every host with its mode, as by 'scp -p'.\n",
           text_printable(path).text);
    return STATUS_OK;
}
