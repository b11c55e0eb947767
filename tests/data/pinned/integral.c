// Has gains, memory, a helper, a loop over links and the shared maths.
GAIN(kp, 0.5)
GAIN(ki, 0.05)

float gap(Car *car) {
    return car->gap - (car->standstill + car->headway * car->speed);
}

float control(Car *car, Gains gains) {
    float heard = 0;
    for (int link = 0; link < car->link_count; link++)
        heard += car_hears(car, link).fresh ? car_hears(car, link).accel : 0;
    car->memory[0] += gap(car) * car->step;
    return gains.kp * tanh(gap(car)) + 1.2 * car->gap_rate + gains.ki * car->memory[0] +
           0.1 * heard + 0.01 * sin(car->time);
}
