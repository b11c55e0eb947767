"""`pal.products.qcar`: the car, its position fix and its lidar, with Quanser's conventions."""

import math
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from qfleet.scripts.channel import NS_PER_S, Order, Reading, Scan
from qfleet.scripts.session import EPOCH_NS, PATIENCE, session
from qfleet.scripts.standins.quanser import unsimulated

FIRST_PORT, USUAL_PORT, PORTS_PER_CAR = 18800, 18960, 10
PORT_OFFSETS = {
    "hilPort": 0,
    "videoPort": 1,
    "video3dPort": 5,
    "lidarPort": 6,
    "gpsPort": 7,
    "lidarIdealPort": 8,
    "ledPort": 9,
}
STEERING_LIMIT = 0.6
SCAN_PATIENCE = 20  # what a thread does with a scan is often slow
EDGE_M = 0.1  # two beams that differ by more have hit different things

Self = TypeVar("Self", bound="Device")


def number(value: Any) -> float:
    """Scripts also pass arrays of one element."""
    return float(value) if isinstance(value, float | int) else float(np.asarray(value).item())


def ranges_at(scan: Scan, bearings: NDArray[Any]) -> NDArray[np.float64]:
    """Between the scan's own beams, and with 0 for no return."""
    count = len(scan.bearings)
    pitch = scan.bearings[1] - scan.bearings[0] if count > 1 else math.tau
    is_round = count * pitch > math.tau - pitch / 2
    ranges = np.append(scan.distances, [scan.distances[0] if is_round else np.inf, np.inf])
    ranges = np.where(np.isfinite(ranges), ranges, 0)
    place = np.minimum((bearings - scan.bearings[0]) % math.tau / pitch, count)
    share = place % 1
    before, after = ranges[place.astype(int)], ranges[place.astype(int) + 1]
    is_smooth = (abs(after - before) < EDGE_M) & (before * after > 0)
    return np.where(
        is_smooth, before + share * (after - before), np.where(share < 0.5, before, after)
    )


def _seat_of(name: str, port: int) -> int:
    usual = USUAL_PORT + PORT_OFFSETS[name]
    if int(port) == usual:
        return max(session.part.number, 0)
    seat, offset = divmod(int(port) - FIRST_PORT, PORTS_PER_CAR)
    if offset != PORT_OFFSETS[name] or not FIRST_PORT <= int(port) < USUAL_PORT:
        raise ValueError(
            f"no car has the {name} {port}; it is {usual} for this script's own car, or "
            f"{FIRST_PORT + PORT_OFFSETS[name]} + {PORTS_PER_CAR} n for car n"
        )
    return seat


class Device:
    def __init__(self, name: str, port: int, frequency: float = 0, throttle: float = 0) -> None:
        self._seat = _seat_of(name, port)
        session.ask("use_car", self._seat, frequency, throttle)

    def terminate(self) -> None:
        """A sensor has nothing to release."""

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.terminate()


class QCar(Device):
    ENCODER_COUNTS_PER_REV = 720.0
    PIN_TO_SPUR_RATIO = 247 / 2590
    WHEEL_RADIUS, WHEEL_BASE, WHEEL_TRACK = 0.033, 0.256, 0.172
    CPS_TO_MPS = math.tau * WHEEL_RADIUS * PIN_TO_SPUR_RATIO / (4 * ENCODER_COUNTS_PER_REV)

    def __init__(
        self,
        readMode: int = 0,
        frequency: float = 500,
        pwmLimit: float = 0.3,
        steeringBias: float = 0,
        hilPort: int = USUAL_PORT,
    ) -> None:
        frequency, pwmLimit, steeringBias = map(number, (frequency, pwmLimit, steeringBias))
        if readMode and not 0 < frequency <= 10_000:
            raise ValueError(f"frequency must be above 0 and at most 10000, not {frequency:g}")
        if not pwmLimit >= 0:
            raise ValueError(f"pwmLimit cannot be {pwmLimit}")
        super().__init__("hilPort", hilPort, frequency * bool(readMode), min(pwmLimit, 1.0))
        self.readMode, self.frequency = readMode, frequency
        self.pwmLimit, self.steeringBias = pwmLimit, steeringBias
        self.hardware, self.carType = False, session.part.car_type
        self.motorTach = self.motorCurrent = self.batteryVoltage = np.float64(0)
        self.motorEncoder = np.zeros(1, np.int32)
        self.gyroscope: NDArray[np.float64] = np.zeros(3)
        self.accelerometer: NDArray[np.float64] = np.zeros(3)
        self._zero = session.reading(self._seat).sensors.encoder_counts if session.readings else 0
        self._first_ns: int | None = None
        self._samples = 0
        session.keep_readings(self._seat)

    def read(self) -> None:
        session.join_run()
        first_ns = self._begin()
        if self.readMode:
            self._samples += 1
            due_ns = first_ns + round(self._samples * NS_PER_S / self.frequency)
            if not session.scheduler.has_reached(due_ns):
                session.scheduler.wait(due_ns)
            self._show(session.reading(self._seat, due_ns))
        else:
            session.poll()
            self._show(session.reading(self._seat))

    def write(self, throttle: float, steering: float, LEDs: object = None) -> None:
        self._begin()
        duty = min(max(number(throttle), -self.pwmLimit), self.pwmLimit)
        angle = min(max(number(steering), -STEERING_LIMIT), STEERING_LIMIT)
        session.order(self._seat, Order(duty, angle + self.steeringBias))
        session.poll(10 * PATIENCE)

    def read_write_std(self, throttle: float, steering: float, LEDs: object = None) -> None:
        self.write(throttle, steering)
        self.read()

    def terminate(self) -> None:
        if self._first_ns is not None:
            session.order(self._seat, Order(0, 0))

    def _begin(self) -> int:
        """Returns when sampling began."""
        if task := session.scheduler.current():
            task.uses_car = True
        if self._first_ns is None:
            self._first_ns = session.scheduler.now_ns
        return self._first_ns

    def _show(self, reading: Reading) -> None:
        sensors = reading.sensors
        self.motorTach = np.float64(reading.speed)
        self.motorCurrent = np.float64(sensors.motor_amps)
        self.batteryVoltage = np.float64(sensors.battery_volts)
        self.motorEncoder = np.array([sensors.encoder_counts - self._zero]).astype(np.int32)
        self.gyroscope = np.array([0.0, 0.0, reading.yaw_rate])
        self.accelerometer = np.array([sensors.accel_x, sensors.accel_y, sensors.accel_z])


class Scanner(Device):
    def _prepare(self, count: int, is_filtered: bool) -> None:
        self._angles = np.linspace(0, math.tau, count, endpoint=is_filtered)
        self.angles = self._angles.astype(np.float32)
        self.distances = np.zeros(count, np.float32)
        self._scan: Scan | None = None

    def _take_scan(self) -> bool:
        session.join_run()
        if not self._has_new_scan():
            # A thread that only watches the lidar has nothing to do until the next scan.
            task = session.scheduler.current()
            session.poll(SCAN_PATIENCE, None if task and task.uses_car else self._has_new_scan)
            return False
        self._scan = session.scans[self._seat]
        zero = math.pi if session.part.car_type == 2 else 0  # the angles run clockwise from there
        self.angles = self._angles.astype(np.float32)
        self.distances = ranges_at(self._scan, zero - self._angles).astype(np.float32)
        return True

    def _has_new_scan(self) -> bool:
        return session.scans.get(self._seat) is not self._scan


class QCarLidar(Scanner):
    def __init__(
        self,
        numMeasurements: int = 384,
        rangingDistanceMode: int = 2,
        interpolationMode: int = 0,
        interpolationMaxDistance: float = 0,
        interpolationMaxAngle: float = 0,
        enableFiltering: bool = True,
        angularResolution: float = math.pi / 180,
        lidarPort: int = USUAL_PORT + PORT_OFFSETS["lidarPort"],
    ) -> None:
        super().__init__("lidarPort", lidarPort)
        self.numMeasurements, self.enableFiltering = numMeasurements, enableFiltering
        self.angularResolution = angularResolution
        count = round(math.tau / angularResolution) if enableFiltering else numMeasurements
        self._prepare(count, enableFiltering)

    def read(self) -> bool:
        return self._take_scan()


class QCarGPS(Scanner):
    def __init__(
        self,
        initialPose: object = None,
        calibrate: bool = False,
        gpsPort: int = USUAL_PORT + PORT_OFFSETS["gpsPort"],
        lidarIdealPort: int = USUAL_PORT + PORT_OFFSETS["lidarIdealPort"],
        attach_lidar: bool = False,
    ) -> None:
        super().__init__("gpsPort", gpsPort)
        self._prepare(360, is_filtered=True)
        self.position: NDArray[np.float64] = np.zeros(3)
        self.orientation: NDArray[np.float64] = np.zeros(3)
        self.scanTime = 0.0
        self._fixes = 0

    def readGPS(self) -> bool:
        reading = session.reading(self._seat)
        if reading.fixes == self._fixes:
            session.poll()
            return False
        self._fixes, (x, y, heading) = reading.fixes, reading.fix
        self.position = np.array([x, y, 0.0])
        self.orientation = np.array([0.0, 0.0, math.remainder(heading, math.tau)])
        return True

    def readLidar(self) -> bool:
        is_new = self._take_scan()
        if is_new and self._scan and session.part.car_type == 1:
            # No earlier than any stamp that the script took in the scan's own step.
            latest_ns = EPOCH_NS + self._scan.time_ns + NS_PER_S // 10_000
            self.scanTime = min(session.clock_ns(must_differ=False), latest_ns) / NS_PER_S
        return is_new


def fill(module: ModuleType) -> None:
    car_type = session.part.car_type
    sizes = ("WHEEL_RADIUS", "WHEEL_BASE", "PIN_TO_SPUR_RATIO")
    config = {"cartype": car_type, "carname": "qcar" if car_type == 1 else "qcar2"}
    vars(module).update(
        {name: unsimulated(name) for name in ("QCarCameras", "QCarRealSense")},
        IS_PHYSICAL_QCAR=False,
        QCAR_CONFIG=config | {name: getattr(QCar, name) for name in sizes},
        QCar=QCar,
        QCarGPS=QCarGPS,
        QCarLidar=QCarLidar,
    )
