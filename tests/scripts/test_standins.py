"""Each call of Quanser's interface, made as their scripts make it."""

import math

import pytest
from scripting import poses_of, run


def test_the_car_has_quansers_signs_units_and_limits(qfleet):
    code = """
        from pal.products.qcar import IS_PHYSICAL_QCAR, QCAR_CONFIG
        assert IS_PHYSICAL_QCAR is False and QCAR_CONFIG["cartype"] == 2
        gps = QCarGPS(initialPose=[0, 2, -1], calibrate=False, attach_lidar=True)
        with QCar(readMode=1, frequency=120, pwmLimit=0.4, steeringBias=0) as car, gps:
            assert f"{car.motorTach:.2f} {car.batteryVoltage:.2f}" == "0.00 0.00"
            assert not car.accelerometer.any() and not car.motorEncoder.any()
            near(1 / car.CPS_TO_MPS, 145647, 1)
            began = time.time()
            assert car.read() is None
            near(car.accelerometer, [0, 0, 9.81], 0.01)
            assert gps.readGPS() and not gps.readGPS()
            near([*gps.position, *gps.orientation], [0, 0.13024, 0, 0, 0, -math.pi / 2])
            for _ in range(599):
                car.read_write_std(throttle=np.array([0.9]), steering=0, LEDs=np.ones(8))
            near(time.time() - began, 5)
            near(car.motorTach, 6.62 * (0.4 - 0.053), 0.01)
            assert gps.readGPS() and car.motorEncoder.dtype == np.int32
            near(car.motorEncoder / 145647, [0.13024 - gps.position[1]], 0.16)
            assert 10 < car.batteryVoltage < 13 and f"{car.motorCurrent:.2f}"
            for _ in range(600):
                car.read_write_std(0.15, 0.2)
            near(car.gyroscope, [0, 0, car.motorTach * math.tan(0.2) / car.WHEEL_BASE], 0.01)
            assert car.accelerometer[1] > 0.3
            later = QCar()
            later.read()
            assert later.motorEncoder == 0
            for _ in range(240):
                car.read_write_std(-0.1, 0)
            assert car.motorTach < -0.2
        time.sleep(4)
        later.read()
        near(later.motorTach, 0, 0.001)
    """
    report = run(qfleet, code)[0]["run"]
    assert (report["status"], report["config"]["control_rate"]) == ("completed", 120)


def test_numpy_values_are_taken_and_a_nan_is_refused_in_the_script_that_sent_it(qfleet):
    code = """
        import pytest
        car = QCar(1, np.int64(100), pwmLimit=np.float32(0.5), steeringBias=np.array([0.1]))
        for _ in range(20):
            car.read_write_std(math.inf, 0)
        assert car.motorTach > 0 and car.gyroscope[2] > 0
        with pytest.raises(ValueError, match="steering is nan"):
            car.write(0, np.nan)
        actor = QLabsQCar2(qlabs)
        actor.actorNumber = 0
        with pytest.raises(ValueError, match="speed is inf"):
            actor.set_velocity_and_request_state(math.inf, 0)
        car.read()
    """
    run(qfleet, code)


@pytest.mark.parametrize(("model", "ahead"), [("qcar2", 180), ("qcar1", 0)])
def test_the_lidar_sees_spawned_shapes_clockwise_in_metres(qfleet, model, ahead):
    setup = """
        from qvl.walls import QLabsWalls
        car = QLabsQCar2(qlabs)
        car.spawn_id_degrees(0, [10, 20, 0], [0, 0, 450])
        near(car.get_world_transform()[1], [10, 20, 0])
        time.sleep(1)
        shape = QLabsBasicShape(qlabs)
        assert shape.spawn_id_box_walls_from_end_points(
            actorNumber=0, startLocation=[5, 41, 0], endLocation=[15, 41, 0], height=5,
            thickness=2, color=[1, 0, 0], waitForConfirmation=False) is True
        assert shape.spawn_id(0) == 2
        assert shape.spawn([22, 20, 0], [0, 0, 0], [4, 4, 9], shape.SHAPE_CYLINDER) == (0, 1)
        shape.spawn([10, 20, 0], scale=[90, 90, 0.01])  # a floor
        shape.spawn([10, 10, 0], scale=[5, 5, 5])
        assert shape.destroy() == 1
        wall = QLabsWalls(qlabs)
        wall.set_enable_dynamics(False)
        wall.spawn_degrees([-20.25, 20, 0], scale=[10, 10, 10])
    """
    code = f"""
        lidar = QCarLidar(numMeasurements=1000, rangingDistanceMode=2, interpolationMode=0)
        assert lidar.read() and not lidar.read()
        assert lidar.distances.dtype == lidar.angles.dtype == np.float32
        near(lidar.angles, np.linspace(0, 2 * math.pi, 360))
        near(np.roll(lidar.distances, -{ahead})[::90], [2.011, 1, 0, 3], 0.005)
        raw = QCarLidar(numMeasurements=1000, enableFiltering=False)
        assert raw.read() and raw.angles.shape == raw.distances.shape == (1000,)
        gps, scans = QCarGPS(), 0
        while gps.readGPS() or gps.readLidar():
            pass
        near(gps.distances, lidar.distances)
        for _ in range(100):
            time.sleep(0.01)
            scans += gps.readLidar()
        assert scans == 10
        near(gps.scanTime, 0 if {ahead} else time.time(), 0.1)
    """
    report, _ = run(qfleet, code, setup=setup, options=[f"--set=fleet.model={model}"])
    assert poses_of(report) == [pytest.approx([1, 2, math.pi / 2])]


def test_ports_pick_the_cars_that_a_setup_has_left_and_the_rest_stay_parked(qfleet):
    setup = """
        import importlib
        from qvl.real_time import QLabsRealTime
        assert qlabs.open("localhost") and os.path.isdir(os.environ["RTMODELS_DIR"])
        os.system("cls")
        QLabsRealTime().terminate_all_real_time_models()
        time.sleep(1)
        qlabs.destroy_all_spawned_actors()
        for name in "free_camera crosswalk traffic_light stop_sign yield_sign".split():
            kind = "QLabs" + name.title().replace("_", "")
            actor = getattr(importlib.import_module("qvl." + name), kind)(qlabs)
            assert actor.spawn_degrees(location=[1, 2, 3], rotation=[0, 5, 9]) == (0, 0)
            assert actor.possess()
        from qvl.qcar_flooring import QLabsQCarFlooring
        from qvl.roundabout_sign import QLabsRoundaboutSign
        assert QLabsQCarFlooring(qlabs).spawn_id(3) == QLabsRoundaboutSign(qlabs).spawn_id(3) == 0
        cars = MultiAgent([
            {"RobotType": "QCar2", "Location": [10, 0, 0], "Rotation": [0, 0, 1], "Radians": True},
            {"RobotType": "qc2", "Location": [2, 0, 0], "Rotation": [0, 0, 90], "Scale": 0.1},
            {"RobotType": "QCar 2", "Location": [30, 0, 0], "ActorNumber": 7},
        ])
        assert list(cars.robotsDict) == ["QC2_0", "QC2_1", "QC2_7"] and len(cars.robotActors) == 3
        QLabsRealTime().start_real_time_model("QCar2_Workspace", actorNumber=0)
        cars.qlabs.close()
    """
    code = """
        robot = readRobots()["QC2_{0}"]
        ports = [robot[name] for name in ("hilPort", "gpsPort", "lidarIdealPort", "lidarPort")]
        assert ports == [port + 10 * {0} for port in (18800, 18807, 18808, 18806)]
        car = QCar(readMode=1, frequency=100, hilPort=ports[0])
        gps = QCarGPS(gpsPort=ports[1], lidarIdealPort=ports[2])
        assert gps.readGPS() and QCarLidar(lidarPort=ports[3]).read()
        near(gps.position[0], 1 + {0})
        for _ in range(100):
            car.read_write_std(0.1, 0)
        assert gps.readGPS() and gps.position[1] > 0.1
        parked = QLabsQCar2(qlabs)
        parked.actorNumber = 7
        near(parked.get_world_transform()[1], [30, 0, 0])
    """
    report, printed = run(qfleet, code.format(1), code.format(0), setup=setup)
    assert sum(poses_of(report), []) == pytest.approx([1, 0, 1, 2, 0, math.pi / 2, 3, 0, 0])  # noqa: RUF017
    assert "cls" not in printed


def test_an_actor_is_driven_at_full_scale_with_right_positive_until_it_hits_a_wall(qfleet):
    code = """
        from qvl.qcar import QLabsQCar
        car = QLabsQCar(qlabs)
        assert car.spawn_id(actorNumber=4, location=[0, 0, 0], scale=[0.1] * 3) == 0
        near(car.get_world_transform()[3], [0.1] * 3)
        QLabsBasicShape(qlabs).spawn([2.5, 0, 0], scale=[1, 20, 1])
        QLabsBasicShape(qlabs).spawn([0, -1, 0], scale=[0.2, 0.2, 1])
        ok, angles, distances = car.get_lidar(samplePoints=400)
        near([angles[100], *distances[::100]], [math.pi / 2, 2.011, 0.9, 0, 0], 0.002)
        seen = []
        threading.Timer(2, lambda: seen.append(car.get_world_transform())).start()
        began, front = time.monotonic(), False
        while not front:
            ok, location, rotation, front, rear = car.set_velocity_and_request_state(
                forward=5, turn=0.02, headlights=True, leftTurnSignal=False,
                rightTurnSignal=False, brakeSignal=False, reverseSignal=False)
            time.sleep(0.05)
        assert ok and not rear and rotation[2] < -0.1 and location[1] < 0
        near(location[0], 2 - 0.425 / 2, 0.05)
        near(seen[0][1][0], 0.5 * 2, 0.1)
    """
    assert run(qfleet, code)[0]["metrics"]["fleet.collisions"] == 1


def test_what_is_not_simulated_can_be_imported_and_fails_by_name(qfleet):
    code = """
        from pal.products.qcar import QCarCameras, QCarRealSense
        from quanser.common import Timeout
        from quanser.communications import PollFlag, Stream, StreamError
        from qvl.qarm import QLabsQArm
        assert issubclass(StreamError, Exception) and PollFlag.CONNECT
        car = QLabsQCar2(qlabs)
        car.spawn()
        QCar().read()
        due = Timeout.get_current_time() + Timeout(seconds=1, nanoseconds=0)
        began = time.time()
        while not due.is_expired():
            pass
        near(time.time() - began, 1, 0.011)
        for name, call in {
            "QCarRealSense": QCarRealSense,
            "quanser.communications.Stream": Stream,
            "QLabsQArm": lambda: QLabsQArm(qlabs),
            "QLabsQCar2.get_image": lambda: car.get_image(car.CAMERA_RGB),
            "spawn a QLabsBasicShape during": QLabsBasicShape(qlabs).spawn,
            "move a QLabsQCar2": lambda: car.set_transform_and_request_state([1] * 3, [0] * 3),
            "no car has the hilPort 80": lambda: QCar(hilPort=80),
            "there is no car 3": lambda: QCar(hilPort=18830),
            "location must be three": lambda: car.spawn([1, math.nan, 0]),
        }.items():
            try:
                call()
                sys.exit(name)
            except (NotImplementedError, ValueError) as error:
                assert name in str(error), error
        QCarCameras(enableFront=True)
    """
    error = run(qfleet, code, status=1)[0]["run"]["error"]
    assert error.endswith("NotImplementedError: qfleet does not simulate QCarCameras")
