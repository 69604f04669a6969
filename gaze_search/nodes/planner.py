"""gaze/target + gaze/belief → gaze/fixation, gaze/move, gaze/status"""

import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String
from std_srvs.srv import Trigger

from gaze_search import exits
from gaze_search.core.arrays import Box
from gaze_search.core.belief import Belief
from gaze_search.core.glimpse import Fixation
from gaze_search.core.head.search import HeadSearch, HeadStep, Lost, Move, NextFrame
from gaze_search.core.head.world import WorldBelief
from gaze_search.core.planning import Verdict, next_step, oracle_verdict
from gaze_search.core.presets import find_class, make_planner
from gaze_search.core.result import Look, Result
from gaze_search.errors import TargetError
from gaze_search.head_profiles import load_head
from gaze_search.nodes import codec
from gaze_search.nodes.findings import Findings
from gaze_search.nodes.neck import Neck
from gaze_search.nodes.stage import HEAD_SETTINGS, PLANNER_SETTINGS, Note, StageNode, latched
from gaze_search.nodes.status import status_message

_OWN_SETTINGS = ("target", "threshold", "max_fixations", "seed", "track", "patrol", "passive")
_ROLE_SETTINGS = ("lockstep", "simulate", "once", "json")
_LOOKS_KEPT = 10_000
_STAGES = {
    "foveator": codec.GLIMPSE.name,
    "detector": codec.OBSERVATION.name,
    "fuser": codec.BELIEF.name,
}


@dataclass
class _Search:
    """The search that is under way."""

    name: str
    awaited: codec.Envelope
    head: HeadSearch
    looks: list[Look] = field(default_factory=list)
    moves: int = 0
    started: float = field(default_factory=time.perf_counter)
    asked: float = field(default_factory=time.perf_counter)
    stamp: int = 0
    found: dict[str, Any] = field(default_factory=dict)
    """The values of its `found` status, which stands while it tracks."""


class Planner(StageNode):
    """Starts, steers and ends each search."""

    def __init__(self) -> None:
        super().__init__(
            "planner", _OWN_SETTINGS + _ROLE_SETTINGS + PLANNER_SETTINGS + HEAD_SETTINGS
        )
        self._head = load_head(self.settings)
        self._run, self._number = uuid.uuid4().hex, 0
        self._classes: list[str] = []
        self._request = self._target = self.settings.target.strip()
        self._search: _Search | None = None
        self._is_paused = False
        self._trial: Note = {}
        self._camera: Note = {}
        self._state, self._logged = ("", ""), ""
        self._exit_status: int | None = None
        self._send = self.sender(codec.FIXATION)
        self._status = self.create_publisher(DiagnosticStatus, "gaze/status", latched())
        self._neck = Neck(self, self._on_arrived, self._fail)
        self._findings = Findings(self, self._head)
        self.listen(codec.BELIEF, self._on_belief)
        self.create_subscription(String, "gaze/target", self._on_target, 10)
        self.on_note("gaze/classes", {"classes"}, self._on_classes, is_latched=True)
        self.on_note("gaze/camera", {"epoch", "problem", "has_left"}, self._on_camera)
        if self.settings.lockstep:
            self.on_note("gaze/trial", {"stamp"}, self._on_trial, is_latched=True)
        for name, action in {
            "pause": self._pause,
            "resume": self._resume,
            "reset": self._reset,
        }.items():
            self._serve(f"gaze/{name}", action)
        self.every(0.25, self._watch)
        self._start()

    def stop(self) -> None:
        """Stop the head."""
        self._neck.release()

    def _serve(self, name: str, action: Callable[[], None]) -> None:
        def answer(_: Any, response: Any) -> Any:
            action()
            response.success, response.message = True, self._state[0]
            return response

        self.create_service(Trigger, name, answer)

    def _pause(self) -> None:
        if self._is_paused:
            return
        self._target = self._target if self._search or not self._classes else ""
        self._is_paused = True
        self._start()

    def _resume(self) -> None:
        if self._is_paused:
            self._is_paused = False
            self._start()

    def _reset(self) -> None:
        self._run, self._target, self._is_paused = uuid.uuid4().hex, "", False
        self._start()

    def _on_classes(self, note: Note) -> None:
        if note["classes"] == self._classes:
            return
        if not self._classes and self._target and self._target == self.settings.target.strip():
            # A mistyped launch argument stops the launch.
            find_class(self.settings, self._target, note["classes"])
        is_wanted = self._search is not None or not self._classes
        self._classes, self._run = note["classes"], uuid.uuid4().hex
        if is_wanted:
            self._start()

    def _on_target(self, message: String) -> None:
        self._target = message.data.strip()
        self._request = self._target or self._request
        if self._search and not self._target:
            self._fail("cancelled", "")
        else:
            self._start()

    def _on_trial(self, note: Note) -> None:
        self._trial, self._target = note, note.get("target", self._target)
        self._start()

    def _on_camera(self, note: Note) -> None:
        before, self._camera, search = self._camera, note, self._search
        has_jumped = bool(before) and before["epoch"] != note["epoch"]
        is_over = has_jumped or note["has_left"]
        if (
            self.settings.passive
            and is_over
            and search
            and search.looks
            and not search.head.sighting
        ):
            self._end(search, search.head.conclude(), search.awaited._replace(stamp=search.stamp))
        has_returned = self.settings.passive and before.get("has_left") and not note["has_left"]
        if has_jumped or has_returned:
            self._run = uuid.uuid4().hex
            # A head that has finished stays put; a bag that loops is searched again.
            if self._search or self.settings.passive:
                self._start()

    def _start(self, earliest: int = 0) -> None:
        self._let_go()
        self._number += bool(self._target)
        if self._is_paused or not self._target:
            self._report("paused" if self._is_paused else "idle")
        elif not self._classes:
            self._report("waiting", reason="the detector is not ready")
        elif self.settings.lockstep and not self._trial:
            self._report("waiting", reason="no frame has been played")
        else:
            try:
                label, name = find_class(self.settings, self._target, self._classes)
            except TargetError as error:
                self._fail("error", str(error))
                return
            self._target = name or self._target
            envelope = codec.Envelope(self._run, self._number, -1, label, 0)
            head = HeadSearch(self._head, self.settings, self.settings.passive)
            self._search = _Search(name, envelope, head)
            self._ask(self._search, None, self._trial.get("stamp", earliest))
            self._report("searching")

    def _let_go(self) -> None:
        """Drop the search, and with it the head: no search may end with a move still wished."""
        self._search = None
        self._neck.release()

    def _ask(self, search: _Search, fixation: Fixation | None, earliest: int) -> None:
        search.awaited = search.awaited._replace(look=search.awaited.look + 1, stamp=earliest)
        search.asked = time.perf_counter()
        self._send(search.awaited, fixation)

    def _on_arrived(self, stamp: int) -> None:
        if self._search:
            self._ask(self._search, None, stamp)

    def _on_belief(self, envelope: codec.Envelope, belief: Belief | WorldBelief) -> None:
        search = self._search
        if search is None or envelope[:3] != search.awaited[:3]:
            return
        step: HeadStep
        was_found = search.head.sighting is not None
        if isinstance(belief, WorldBelief):
            search.head.settings, frame = self.settings, belief.frame
            step = search.head.step(belief)
            self._findings.show(envelope, belief, search.head.sighting)
        elif len(belief.fixations) == envelope.look + 1:
            frame, step = belief, self._step_in(belief)
        else:
            self._start()  # The map began anew: the frame's size changed, or the fuser restarted.
            return
        search.stamp = envelope.stamp
        if not was_found and len(search.looks) < _LOOKS_KEPT:
            search.looks.append(
                Look(*frame.fixations[-1][:2], 1e3 * (time.perf_counter() - search.asked))
            )
        self.record(
            "stamp_to_fixation", (self.get_clock().now().nanoseconds - envelope.stamp) / 1e6
        )
        sighting = search.head.sighting
        if (
            was_found
            and sighting
            and not isinstance(step, Fixation)
            and sighting.pose == search.head.pose
        ):
            self._findings.publish(envelope, sighting)
        self._take(search, step, envelope)

    def _step_in(self, belief: Belief) -> Fixation | Verdict:
        oracle: list[Box] = [tuple(box) for box in self._trial.get("oracle", ())]
        planner, settings = make_planner(self.settings), self.settings
        step = next_step(planner, belief, settings.needed_confidence(), settings.max_fixations)
        return oracle_verdict(belief.fixations[-1], oracle) or step

    def _take(self, search: _Search, step: HeadStep, envelope: codec.Envelope) -> None:
        if isinstance(step, Verdict):
            self._end(search, step, envelope)
        elif search.head.sighting and not self.settings.track:
            self._let_go()
        elif isinstance(step, Fixation):
            self._ask(search, step, envelope.stamp)
        elif isinstance(step, Move):
            search.moves += 1
            self._neck.turn(step.goal)
        elif isinstance(step, NextFrame):
            self._ask(search, None, envelope.stamp + 1)
        elif isinstance(step, Lost):
            self._start(envelope.stamp + 1)

    def _end(self, search: _Search, verdict: Verdict, envelope: codec.Envelope) -> None:
        result = Result.of(search.name, verdict, search.looks, moves=search.moves)
        result, place = replace(result, ms=1e3 * (time.perf_counter() - search.started)), {}
        stamp = envelope.stamp
        if sighting := search.head.sighting:
            point, stamp = self._findings.publish(envelope, sighting), sighting.pose.stamp
            result = replace(result, bearing=sighting.bearing, point=point)
            place = {"frame": self._head.frame or envelope.frame_id}
        values = result.as_dict()
        outcome, search.found = values.pop("outcome"), values | place | {"stamp": stamp}
        self._report(outcome, **search.found)
        self._announce(result)
        if sighting and self.settings.track:
            self._ask(search, None, envelope.stamp + 1)
            return
        self._let_go()
        if self.settings.patrol and not (
            result.found or self.settings.lockstep or self.settings.passive
        ):
            self._start(envelope.stamp + 1)

    def _announce(self, result: Result) -> None:
        if self.settings.lockstep or self.settings.simulate:
            return  # The node that plays the frames prints the results.
        if self.settings.json:
            print(json.dumps(result.as_dict()), flush=True)
        elif result.found or not self.settings.patrol or self._logged != result.target:
            self.get_logger().info(str(result))
        self._logged = "" if result.found else result.target
        self._finish(exits.FOUND if result.found else exits.NOT_FOUND)

    def _fail(self, state: str, reason: str) -> None:
        self._let_go()
        self._report(state, **({"reason": reason} if reason else {}))
        self._target = ""
        if reason:
            self.get_logger().error(reason)
            self._finish(exits.FAILED)

    def _finish(self, status: int) -> None:
        if self.settings.once and self._exit_status is None:
            self._exit_status = status

    def _watch(self) -> None:
        """Say what a search is waiting for; and exit a little late, so that the status arrives."""
        if self._exit_status is not None:
            raise SystemExit(self._exit_status)
        search, reason = self._search, ""
        if search is None:
            return
        if time.perf_counter() - search.asked > 1:
            gone = [name for name, topic in _STAGES.items() if not self.count_publishers(topic)]
            reason = f"the {gone[0]} is not running" if gone else self._camera.get("problem", "")
            reason = reason or self._neck.problem()
        if reason and self._state != ("waiting", reason):
            self._report("waiting", reason=reason)
        elif not reason and self._state[0] == "waiting":
            self._report("found" if search.found else "searching", **search.found)

    def _report(self, state: str, **values: Any) -> None:
        self._state = state, values.get("reason", "")
        values = {"search": self._number, "request": self._request, "target": self._target} | values
        self._status.publish(status_message(state, **values))
