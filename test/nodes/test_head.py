"""The real nodes drive the simulated head, over each profile's real topics."""

import json
import shutil
import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Vector3Stamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import MarkerArray

from gaze_search.cameras.room import Room
from gaze_search.core.head.pose import angles_of
from gaze_search.errors import SearchError
from gaze_search.nodes.stage import latched
from support import BUS_PHOTO, head_named

COMMANDS = "head_controller/joint_trajectory"


@pytest.fixture
def probe(make_probe, namespace):
    return make_probe(f"{namespace}/sim")


@pytest.fixture
def room(tmp_path):
    shutil.copy(BUS_PHOTO, tmp_path)
    return tmp_path


def bus_bearing(room, head):
    return tuple(angles_of(Room.read(room, head).cards[0].placement @ (408, 487, 1)))


def call(probe, kind, name, request):
    service = probe.node.create_client(kind, name)
    assert service.wait_for_service(30)
    answer = service.call_async(request)
    probe.wait_for(answer.done)
    return answer.result()


@pytest.mark.parametrize("name", ["tiago", "flir_ptu", "forward_position", "stretch", "interbotix"])
def test_the_head_turns_to_the_bus(launch, probe, room, name):
    packages = {"stretch": "control_msgs", "interbotix": "interbotix_xs_msgs"}
    pytest.importorskip(packages.get(name, "trajectory_msgs"))
    # A whole range would take most of a minute.
    head = head_named(name)
    pan = {"name": head.pan.name, "lower": -1.0, "upper": 1.0}
    tilt = {"name": head.tilt.name, "lower": -0.5, "upper": 0.5, "sign": head.tilt.sign}
    (room / "head.yaml").write_text(json.dumps({"like": name, "pan": pan, "tilt": tilt}))
    name = str(room / "head.yaml")
    head = head_named(name, head_speed=3)
    joints = probe.collect(JointState, head.joint_states)
    bearings = probe.collect(Vector3Stamped, "gaze/bearing", latched())
    result = launch(head=name, simulate=room, head_speed=3).find("bus", timeout=150)
    assert result.moves >= 1
    assert result.bearing == pytest.approx(bus_bearing(room, head), abs=0.04)
    probe.wait_for(lambda: joints)
    assert tuple(head.signed(*joints[-1].position)) == pytest.approx(result.bearing, abs=0.03)
    bearing = probe.wait_for(lambda: bearings)[-1]
    vector = np.array([bearing.vector.x, bearing.vector.y, bearing.vector.z])
    assert bearing.header.frame_id == head.frame
    assert angles_of(vector) == pytest.approx(result.bearing, abs=1e-3)


@pytest.fixture
def slow_search(launch, probe, room):
    """A TIAGo that searches slowly for what is not there."""

    class Robot:
        joints = probe.collect(JointState, "joint_states")
        commands = probe.collect(JointTrajectory, COMMANDS)
        statuses = probe.collect(DiagnosticStatus, "gaze/status", latched(100))
        target = probe.node.create_publisher(String, "gaze/target", 10)
        client = launch(head="tiago", simulate=room, head_speed=0.25)

        def begin(self):
            probe.wait_for(lambda: self.target.get_subscription_count() and self.joints)
            sent, start = len(self.commands), np.array(self.joints[-1].position)
            self.target.publish(String(data="giraffe"))
            probe.wait_for(lambda: abs(self.joints[-1].position - start).max() > 0.03)
            return self.commands[sent].points[0].positions

        def rests_short_of(self, goal):
            def is_still():
                return np.ptp([state.position for state in self.joints[-25:]], axis=0).max() < 0.004

            probe.wait_for(is_still)
            return abs(np.subtract(self.joints[-1].position, goal)).max() > 0.08

    return Robot()


def test_nothing_moves_unasked_and_a_cancel_a_pause_and_a_shutdown_stop_it(slow_search, probe):
    robot = slow_search
    probe.wait_for(lambda: robot.statuses and len(robot.joints) > 100)
    assert robot.commands == []

    goal = robot.begin()
    robot.target.publish(String())
    assert robot.rests_short_of(goal)
    assert robot.statuses[-1].message == "cancelled"

    goal = robot.begin()
    assert call(probe, Trigger, "gaze/pause", Trigger.Request()).message == "paused"
    assert robot.rests_short_of(goal)
    assert call(probe, Trigger, "gaze/resume", Trigger.Request()).message == "searching"
    assert call(probe, Trigger, "gaze/reset", Trigger.Request()).message == "idle"
    time.sleep(0.5)
    robot.rests_short_of(goal)

    goal = robot.begin()
    robot.client.children[1].send_signal(signal.SIGINT)  # The head node alone.
    assert robot.rests_short_of(goal)


def test_we_yield_to_another_commander_and_stop_when_the_planner_dies(slow_search, probe):
    robot, other = slow_search, probe.node.create_publisher(JointTrajectory, COMMANDS, 10)
    goal = robot.begin()
    away = JointTrajectoryPoint(positions=[-0.15 * np.sign(angle) for angle in goal])
    away.time_from_start.sec = 1
    other.publish(JointTrajectory(joint_names=["head_1_joint", "head_2_joint"], points=[away]))
    probe.wait_for(lambda: robot.statuses[-1].message == "yielded")
    assert robot.rests_short_of(goal)
    assert list(robot.joints[-1].position) == pytest.approx(list(away.positions), abs=0.01)

    goal = robot.begin()
    robot.client.children[0].kill()
    assert robot.rests_short_of(goal)


def test_tracking_pictures_diagnostics_and_live_parameters(launch, probe, room, namespace):
    overlays = probe.collect(Image, "gaze/overlay")
    markers = probe.collect(MarkerArray, "gaze/markers")
    bearings = probe.collect(Vector3Stamped, "gaze/bearing")
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    client = launch(
        head="joint_trajectory", simulate=room, track=True, composed=False, jpeg_quality=90
    )
    assert client.find("bus", timeout=150).found
    probe.wait_for(lambda: len(bearings) > 5 and overlays and markers[-1].markers[1].points)
    assert (overlays[-1].encoding, overlays[-1].width) == ("rgb8", 1280)

    def latencies():
        planner = [
            s for report in reports for s in report.status if s.name == f"/{namespace}/sim/planner"
        ]
        return planner and "stamp_to_fixation_p99_ms" in [pair.key for pair in planner[-1].values]

    probe.wait_for(latencies)
    changes = {"threshold": 7.0, "seed": 3, "track": False}
    request = SetParameters.Request(
        parameters=[Parameter(n, value=v).to_parameter_msg() for n, v in changes.items()]
    )
    results = call(probe, SetParameters, "planner/set_parameters", request).results
    assert [result.successful for result in results] == [False, False, True]
    time.sleep(1)
    count = len(bearings)
    time.sleep(1)
    assert len(bearings) == count


def test_two_heads_search_side_by_side(launch, room, namespace):
    clients = [
        launch(head="joint_trajectory", simulate=room, namespace=f"{namespace}/{side}", threads=1)
        for side in ("left", "right")
    ]
    assert clients[0].find("bus", timeout=150).found
    with pytest.raises(SearchError, match="no class"):
        clients[1].find("unicorn")
    assert clients[1].find("bus", timeout=150).moves >= 1
