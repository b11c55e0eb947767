// A car's log, read and now and then fitted.

#include "base/memory.h"
#include "fuzz.h"
#include "sim/calibration/calibration.h"
#include "sim/calibration/drive_log.h"
#include "sim/settings/vehicle_models.h"

void target_write_seeds(void) {
    static const char *const headers[] = {
        "t,throttle,steering,speed,yaw_rate,x,y,heading\n",
        "time,throttle %,steer,v,gyro_z,pos_x,pos_y,yaw\ns,,deg,km/h,deg/s,cm,cm,\u00B0\n",
        "t,throttle,steering,speed,world,x,y,vehicle\n",
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        seed_add_text(headers[i]);
        for (int row = 0; row < 40; row++)
            seed_add_text(text_format("%g,0.%d,-0.%d,1.%02d,0.%d,%d,%s,0\n", row * 0.05, row % 3,
                                      row % 4, row, row % 5, row, row % 2 ? "1" : "")
                              .text);
        seed_end();
    }
}

static void fit_try(int model) {
    Calibration calibration;
    Error error = {0};
    REQUIRE(calibration_run("log.csv", model, &calibration, &error));
    json_check(calibration.result);
    json_check(calibration.series);
    calibration_print(&calibration, nowhere);
    calibration_free(&calibration);
}

void target_run(Span input) {
    DriveLog log;
    Error error = {0};
    json_t *notes = json_array();
    file_offer("log", input);
    if (!drive_log_read("log.csv", &log, notes, &error))
        refusal_check(&error);
    else if (input_is_chosen(input) && log.driven_s < 5)
        fit_try(text_index(vehicle_model_names, input.size % 4 ? "qcar2" : "f1tenth"));
    json_check(notes);
    json_decref(notes);
    drive_log_free(&log);
}
