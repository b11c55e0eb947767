// The built-in ploeg, restated as a controller file.
//
// Copy it, and make it your own:
//
//   qfleet run studio --set followers.controller.file=ploeg.c --set followers.gains.kp=0.3

GAIN(kp, 0.2)
GAIN(kd, 0.7)

float control(Car *car, Gains gains) {
    const float error = car->gap - (car->standstill + car->headway * car->speed);
    const float error_rate = car->gap_rate - car->headway * car->accel;
    const float target = gains.kp * error + gains.kd * error_rate + car->predecessor.command;
    car->fall_back = !car->predecessor.fresh;
    return car->last_command + (target - car->last_command) * car->headway_blend;
}
