// qfleet calibrate

#include "cli/command.h"
#include "sim/calibration/calibration.h"
#include "sim/settings/vehicle_models.h"

typedef struct {
    const char *path, *html_path;
    int model;
    bool json;
} Arguments;

enum { OPTION_MODEL = 256, OPTION_JSON, OPTION_HTML };

static const struct argp_option options[] = {
    {"model", OPTION_MODEL, "NAME", 0, "The fleet.model to fit (default: qcar2)", 0},
    {"json", OPTION_JSON, NULL, 0, "Print JSON", 0},
    {"html", OPTION_HTML, "FILE", 0, "Also write a page that plots the fit", 0},
    {0},
};

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    if (option == OPTION_MODEL) {
        arguments->model = text_index_any_case(vehicle_model_names, value);
        if (arguments->model < 0)
            argp_error(state, "there is no model '%s'; choose from %s", text_printable(value).text,
                       text_list(vehicle_model_names).text);
    } else if (option == OPTION_JSON) {
        arguments->json = true;
    } else if (option == OPTION_HTML) {
        arguments->html_path = option_page_path(value);
    } else if (option == ARGP_KEY_ARG && !arguments->path) {
        arguments->path = value;
    } else if (option == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name a CSV log with the columns t, throttle, steering and speed");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

int command_calibrate(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "LOG.csv",
        .doc =
            "Fit a car's parameters to a log of its commands and measurements, and print them as "
            "keys of a scenario.\vThe log has the columns t, throttle, steering and speed, and "
            "perhaps yaw_rate, x, y and heading.\n"
            "Example: qfleet calibrate drive.csv --html fit.html"};
    Arguments arguments = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    Calibration calibration;
    Error error;
    bool ok = calibration_run(arguments.path, arguments.model, &calibration, &error);
    if (ok && arguments.json)
        json_print(calibration.result, stdout);
    else if (ok)
        calibration_print(&calibration, stdout);
    ok = ok &&
         (!arguments.html_path || calibration_save_page(&calibration, arguments.html_path, &error));
    calibration_free(&calibration);
    return ok ? STATUS_OK : command_fail(&error);
}
