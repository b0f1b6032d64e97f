import math

import numpy as np
import pytest
from samples import segments, variant

from axpomcp_ros.driving.live_planner import LivePlanner
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import UNKNOWN, load_model
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.trip import CLOSE, FREE, OBSTACLE, UNSEEN, Progress, Trip
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.rules import Rules, Template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.shield.gate import ZERO, Gate
from axpomcp_ros.shield.timing import Limits, Now

SLOW, MEDIUM, FAST = 0.10, 0.18, 0.26
TELLING = {"free": [0.99, 0.1, 0.1], "obstacle": [0.01, 0.9, 0.9]}


class Robot:
    """A healthy robot at 20 Hz, in the first of two segments of two steps, which is usually clear."""

    def __init__(self, calibrated=True, second=(1, 1, 1), **options):
        route = [{"lengths": [1, 1], "prior": prior} for prior in ([30, 1, 1], second)]
        self.model = variant(segments=route, calibrated=calibrated, observations=TELLING)
        self.seen, self.trip = [], Trip()
        self.gate, self.time = Gate(Shield(self.model, None), **options), 100.0
        self.step, self.remaining, self.belief = 0, 0.9, [1, 0, 0, 1]

    @property
    def now(self):
        return Now(self.time, self.time)

    def drive(self, seconds, *, planner=True, observer=True, command=(1.0, 0, 0, 0, 0, 0)):
        speeds = []
        for _ in range(round(seconds / 0.05)):
            self.time += 0.05
            if observer:
                self.gate.on_history(1, 0, [0] * self.step, (self.seen + [UNKNOWN] * self.step)[: self.step])
                self.gate.on_progress(Progress(self.time, 1, self.step, self.remaining, self.trip), self.now)
            if planner:
                self.gate.on_action(1, self.step, self.model.fingerprint, 2, self.time, self.now)
                self.gate.on_belief(1, self.step, self.model.fingerprint, self.belief, self.time, self.now)
            self.sent = self.gate.limit(command, self.now) if command else self.gate.tick(self.now) or ZERO
            speeds.append(round(math.hypot(*self.sent[:2]), 6))
        return speeds

    @property
    def cause(self):
        return None if self.gate.verdict.cause in ("permitted", "speeding_up") else self.gate.verdict.cause


@pytest.fixture
def robot():
    cruising = Robot()
    assert cruising.drive(1)[-1] == FAST
    return cruising


def test_slowest_until_the_first_permit_then_a_ramp():
    robot = Robot()
    assert robot.drive(0.2, planner=False) == [SLOW] * 4
    assert robot.drive(0.4) == pytest.approx([0.1, 0.125, 0.15, 0.175, 0.2, 0.225, 0.25, 0.26])


def test_a_lower_cap_applies_at_once_even_between_commands(robot):
    robot.gate.on_belief(1, 0, robot.model.fingerprint, [0.7, 0.3, 0, 1], robot.time + 0.01, robot.now)
    assert robot.gate.tick(robot.now)[0] == pytest.approx(MEDIUM)
    assert robot.cause == "max_risk"


@pytest.mark.parametrize(("dead", "lasts", "cause"), [("planner", 1.0, "expired"), ("observer", 0.5, "stale_progress")])
def test_a_dead_node_drops_to_the_slowest_speed(robot, dead, lasts, cause):
    speeds = robot.drive(1.5, **{dead: False})
    assert speeds.count(FAST) * 0.05 == pytest.approx(lasts, abs=0.051)
    assert (speeds[-1], robot.cause) == (SLOW, cause)
    assert robot.drive(1)[-1] == FAST


def test_a_healthy_robot_does_not_dip_between_subsegments(robot):
    robot.step = 1
    assert robot.drive(0.15, planner=False) + robot.drive(0.2) == [FAST] * 7


def test_the_handover_is_short_and_carries_no_belief_into_a_segment(robot):
    robot.step = 1
    assert robot.drive(0.3, planner=False)[-1] == SLOW
    assert robot.drive(1)[-1] == FAST
    robot.step = 2
    assert robot.drive(0.05, planner=False) == [SLOW]


def test_distance_since_the_last_progress_counts_against_the_segments_end(robot):
    robot.step, robot.remaining = 1, 0.2
    robot.drive(0.05)
    speeds = robot.drive(0.45, observer=False)
    margin = 0.1 + FAST * 0.1 + (FAST**2 - SLOW**2) / 2
    assert speeds.count(FAST) == math.floor((0.2 - margin) / FAST / 0.05)
    assert (speeds[-1], robot.cause) == (SLOW, "segment_end")


def test_the_approach_to_a_riskier_segment_is_a_ramp_that_ends_in_time():
    robot = Robot(limits=Limits(deceleration=0.1))
    robot.step, robot.remaining = 1, 1.0
    speeds, rooms = robot.drive(1), []
    while robot.remaining > 0.05:
        speeds += robot.drive(0.05)
        rooms.append(robot.remaining - 0.1 - speeds[-1] * 0.1 - (speeds[-1] ** 2 - SLOW**2) / 0.2)
        robot.remaining -= speeds[-1] * 0.05
    assert (max(speeds), speeds[-1]) == (FAST, SLOW)
    assert np.sort(-np.diff(speeds))[-3] <= 0.1 * 0.05 + 1e-6  # each of the two levels may be left a tick late
    assert max(-np.diff(speeds)) <= 2 * 0.1 * 0.05
    assert min(room for room, speed in zip(rooms, speeds[20:], strict=True) if speed > SLOW) > -1e-6


def test_a_fault_cuts_a_ramp_short():
    robot = Robot(limits=Limits(deceleration=0.1))
    robot.drive(1)
    robot.step, robot.remaining = 1, 0.41
    assert MEDIUM < robot.drive(0.05)[0] < FAST
    robot.belief = [math.nan, 0, 0, 1]
    assert robot.drive(0.05) == [SLOW]


def test_the_verdict_says_why_a_robot_that_may_go_at_top_speed_does_not():
    robot = Robot()
    robot.drive(0.1)
    assert "rising" in robot.gate.verdict.reason
    robot.drive(1)
    assert robot.gate.verdict.reason == "top speed is permitted"
    robot.drive(0.05, command=(0.05, 0, 0, 0, 0, 0))
    assert (robot.gate.verdict.cause, "asks for less" in robot.gate.verdict.reason) == ("permitted", True)


def test_the_robot_does_not_dip_between_two_segments_that_are_usually_clear():
    robot = Robot(second=(30, 1, 1))
    robot.step, robot.remaining = 1, 0.01
    assert robot.drive(1)[-1] == FAST
    robot.step, robot.remaining = 2, 1.0
    assert robot.drive(0.15, planner=False) + robot.drive(0.2) == [FAST] * 7


def test_the_end_of_the_route_is_reached_slowly():
    robot = Robot(second=(30, 1, 1))
    robot.step, robot.remaining = 3, 0.1
    assert (max(robot.drive(1)), robot.cause) == (SLOW, "segment_end")


def test_bad_news_reaches_the_cap_whatever_the_planner_believes(robot):
    robot.step, robot.seen = 1, [1]
    assert (max(robot.drive(0.5)), robot.cause) == (SLOW, "max_risk")


def test_a_belief_that_no_evidence_supports_raises_nothing(robot):
    robot.step = 2
    assert (max(robot.drive(1)), robot.cause) == (SLOW, "max_risk")


@pytest.mark.parametrize("history", [None, ([0], [7]), ([0, 0], [0])], ids=["missing", "unknown", "uneven"])
def test_a_step_whose_history_is_missing_or_senseless_is_driven_slowly(robot, history):
    if history:
        robot.gate.on_history(1, 0, *history)
    robot.gate.on_history = lambda *_: None
    robot.step = 1
    speeds = robot.drive(0.4)
    assert (speeds[-1], robot.cause) == (SLOW, "no_history")
    assert speeds.count(FAST) in ((0,) if history else (4, 5))  # the handover


def test_a_run_that_joined_late_is_held_back_by_the_shield_itself(robot):
    robot.gate.on_history(1, 1, [0], [UNKNOWN])
    robot.gate.on_history = lambda *_: None
    robot.step = 1
    assert (max(robot.drive(0.5)), robot.cause) == (SLOW, "joined_late")


@pytest.mark.parametrize(
    ("sights", "speed", "cause"),
    [
        ((FREE, OBSTACLE, FREE), SLOW, "obstacle"),
        ((UNSEEN, FREE, FREE), SLOW, "unseen"),
        ((CLOSE, CLOSE, OBSTACLE), FAST, None),
    ],
)
def test_on_a_route_something_in_the_stopping_field_means_the_slowest_speed_at_once(robot, sights, speed, cause):
    robot.trip = Trip((0.1, 0.2, 0.5), sights)
    assert (robot.drive(0.05), robot.cause) == ([speed], cause)


def test_the_robot_does_not_outrun_what_the_observer_reported(robot):
    robot.trip = Trip((0.02, 0.03, 0.1), (FREE,) * 3)
    robot.drive(0.05)
    speeds = robot.drive(0.45, observer=False)
    assert (speeds[0], speeds[-1], robot.cause) == (FAST, SLOW, "short_sight")


@pytest.mark.parametrize(
    "trip",
    [
        Trip((1.0,), ()),
        Trip((1.0, 0.5), (0, 0)),
        Trip((math.nan,), (0,)),
        Trip((1.0,), (9,)),
        Trip((math.inf,), (0,)),
        Trip((1.0,) * 500, (0,) * 500),
    ],
    ids=["uneven", "falling", "NaN", "unknown sight", "endless", "too long"],
)
def test_a_trip_that_makes_no_sense_gives_the_slowest_speed(robot, trip):
    robot.trip = trip
    assert (robot.drive(0.05), robot.cause) == ([SLOW], "invalid_progress")


def test_parameters_can_make_a_sites_braking_more_cautious_but_never_less():
    own = Braking(0.5, 0.3)
    assert Limits().braking(Braking(2, 0)) == Braking(2, 0)
    assert Limits(deceleration=2, reaction_time=0.1).braking(own) == own
    assert Limits(deceleration=0.2, reaction_time=1).braking(own) == Braking(0.2, 1)


def test_the_robots_own_braking_replaces_the_defaults_but_no_more_cautious_parameter():
    assert Limits().held_to(2, 0.8).braking(None) == Braking(2, 0.8)
    assert Limits().held_to(0.2, 0.8).braking(Braking(1, 0.2)) == Braking(0.2, 0.8)
    assert Limits(deceleration=0.5, reaction_time=1).held_to(2, 0.8).braking(None) == Braking(0.5, 1)
    assert Limits(deceleration=3, reaction_time=0).held_to(2, 0.8).braking(None) == Braking(2, 0.8)
    assert Limits().held_to().braking(Braking(2, 0)) == Braking(2, 0)


def test_after_a_short_dip_the_ramp_starts_from_what_braking_has_left(robot):
    robot.belief = [0, 0, 1, 1]
    assert robot.drive(0.05) == [SLOW]
    robot.belief = [1, 0, 0, 1]
    assert robot.drive(0.1) == pytest.approx([FAST - 0.05, FAST - 0.025])


def test_the_cap_is_planar_and_keeps_the_path(robot):
    robot.drive(0.05, command=(-0.6, 0.8, 0, 0, 0, 2.0))
    assert robot.sent == pytest.approx((-0.6 * FAST, 0.8 * FAST, 0, 0, 0, 2 * FAST))
    for gentle in [(0, 0, 0, 0, 0, 3.0), (0.05, 0, 0, 0, 0, 0)]:
        robot.drive(0.05, command=gentle)
        assert robot.sent == gentle


def ramp_down(robot, speeds, stamp):
    sent = []
    for speed in speeds:
        robot.drive(0.05, command=None)
        sent.append(robot.gate.limit((speed, 0, 0, 0, 0, speed), robot.now, stamp)[0])
    return sent


def test_a_ramp_down_that_repeats_its_stamp_is_not_cut(robot):
    speeds = np.linspace(0.25, 0, 40).tolist()
    assert ramp_down(robot, speeds, robot.time) == speeds


@pytest.mark.parametrize("speeds", [[0.2] * 14, np.linspace(0.1, 0.25, 14)], ids=["steady", "rising"])
def test_any_other_command_that_repeats_its_stamp_goes_stale(robot, speeds):
    assert (ramp_down(robot, speeds, robot.time)[-3:], robot.cause) == ([0] * 3, "stale_command")


@pytest.mark.parametrize("pause", [0, 0.1, 3])
@pytest.mark.parametrize("stop", ["stale", "invalid", "refused", "watchdog"])
def test_after_any_stop_of_ours_speed_comes_back_only_by_the_ramp(robot, stop, pause):
    {
        "stale": lambda: robot.gate.limit((1, 0, 0, 0, 0, 0), robot.now, robot.time - 1),
        "invalid": lambda: robot.gate.limit((math.nan, 0, 0, 0, 0, 0), robot.now),
        "refused": lambda: robot.gate.refuse(robot.now),
        "watchdog": robot.gate.on_cut,
    }[stop]()
    robot.drive(pause, command=None)
    assert robot.drive(0.6) == pytest.approx(np.minimum(0.025 * np.arange(12), FAST))


def test_commands_that_were_refused_while_the_robot_stood_come_back_by_the_ramp_too(robot):
    robot.drive(1, command=ZERO)
    robot.gate.limit((1, 0, 0, 0, 0, 0), robot.now, robot.time - 1)
    assert robot.drive(0.15) == pytest.approx([0, 0.025, 0.05])


def test_a_simulated_clock_that_is_reset_leaves_no_trace(robot):
    robot.time = 10.0
    assert set(robot.drive(3)[20:]) == {FAST}


def test_a_robot_that_stopped_by_itself_sets_off_with_no_ramp(robot):
    robot.drive(0.1, command=ZERO)
    robot.gate.limit(ZERO, robot.now, robot.time - 1)
    robot.drive(3, command=None)
    assert (robot.gate.commanded, robot.drive(0.05), robot.gate.commanded) == (False, [FAST], True)


def test_while_the_robot_runs_on_the_verdict_says_so_and_zeros_keep_going_out(robot):
    robot.drive(2, command=None)
    assert robot.gate.tick(robot.now) is None
    for _ in range(10):
        robot.time += 0.05
        robot.gate.on_progress(Progress(robot.time, 1, -1, 0, fault=("not_stopped", "it moves")), robot.now)
        assert (robot.gate.tick(robot.now), robot.cause) == (ZERO, "not_stopped")


def test_whenever_the_robot_is_held_back_the_cause_says_why():
    robot, causes = Robot(), []
    for _ in range(12):
        causes.append((robot.drive(0.05)[0] < FAST, robot.gate.verdict.cause))
    assert set(causes) == {(True, "speeding_up"), (False, "permitted")}
    robot.gate.on_action(1, 0, robot.model.fingerprint, 1, robot.time + 0.01, robot.now)
    assert (robot.gate.tick(robot.now)[0], robot.cause) == (pytest.approx(MEDIUM), "planner")


def test_a_stale_command_stops_the_robot_and_then_the_gate_goes_quiet(robot):
    sent = [robot.gate.tick(Now(robot.time, robot.time + 0.1 * i)) for i in range(1, 12)]  # ROS time is paused
    assert [each for each in sent if each] == [ZERO] * 3
    assert (sent[3], sent[-1], robot.cause) == (None, None, "stale_command")


@pytest.mark.parametrize("first", ["command", "tick"])
def test_a_jump_back_in_time_stops_the_robot_whatever_comes_first(robot, first):
    robot.time -= 50
    if first == "tick":
        assert robot.gate.tick(robot.now) == ZERO
    else:
        assert robot.drive(0.05) == [0]
    assert robot.cause == "time_jump"
    assert robot.drive(1)[-1] == FAST


def test_the_handover_heeds_whichever_half_of_the_next_permit_has_come(robot):
    robot.step = 1
    assert robot.drive(0.05, planner=False) == [FAST]
    robot.gate.on_belief(1, 1, robot.model.fingerprint, [0.7, 0.3, 0, 1], robot.time, robot.now)
    assert (robot.drive(0.05, planner=False), robot.cause) == ([MEDIUM], "handover")
    robot = Robot()
    robot.drive(1)
    robot.step = 1
    robot.gate.on_action(1, 1, robot.model.fingerprint, 0, robot.time, robot.now)
    assert robot.drive(0.05, planner=False) == [SLOW]


def test_a_belief_for_a_step_of_another_length_is_invalid(robot):
    robot.belief = [1, 0, 0, 2]
    assert (robot.drive(0.05), robot.cause) == ([SLOW], "invalid_belief")


def test_distance_since_the_progresss_stamp_counts_although_it_comes_late(robot):
    robot.step = 1
    robot.drive(0.1)
    stamp = robot.time + 0.001
    robot.drive(0.4, observer=False)
    margin = 0.1 + FAST * 0.1 + (FAST**2 - SLOW**2) / 2
    robot.gate.on_progress(Progress(stamp, 1, 1, margin + 0.35 * FAST), robot.now)
    speed = robot.gate.tick(robot.now)[0]
    assert 0.1 + speed * 0.1 + (speed**2 - SLOW**2) / 2 <= margin - 0.05 * FAST
    assert robot.gate.verdict.permitted == 1


@pytest.mark.parametrize(
    ("kind", "model", "content", "cause"),
    [
        ("belief", "0", [1, 0, 0, 1], "wrong_model"),
        ("belief", "z", [1, 0, 0, 1], "wrong_model"),
        ("belief", None, [0.5, 0, 0, 1], "invalid_belief"),
        ("action", "0", 2, "wrong_model"),
        ("action", None, 4, "invalid_action"),
    ],
)
def test_half_a_permit_that_is_unsound_is_named(robot, kind, model, content, cause):
    getattr(robot.gate, f"on_{kind}")(1, 0, model or robot.model.fingerprint, content, robot.time + 0.01, robot.now)
    assert (robot.gate.tick(robot.now)[0], robot.cause) == (pytest.approx(SLOW), cause)
    assert robot.gate.verdict.requested == -1


def test_a_duplicate_is_harmless_but_two_messages_that_differ_under_one_stamp_are_a_conflict(robot):
    robot.gate.on_action(1, 0, robot.model.fingerprint, 2, robot.time, robot.now)
    assert (robot.gate.tick(robot.now), robot.cause) == (None, None)
    robot.gate.on_action(1, 0, robot.model.fingerprint, 1, robot.time, robot.now)
    assert (robot.gate.tick(robot.now)[0], robot.cause) == (pytest.approx(SLOW), "conflict")


def test_a_first_message_from_the_future_does_not_shut_out_the_sound_ones():
    robot = Robot()
    robot.gate.on_action(1, 0, robot.model.fingerprint, 2, robot.time + 100, robot.now)
    assert (robot.drive(0.05, planner=False), robot.cause) == ([SLOW], "future_stamp")
    assert robot.drive(1)[-1] == FAST


def test_a_runs_first_step_needs_no_history():
    robot = Robot()
    robot.gate.on_history = lambda *_: None
    assert robot.drive(1)[-1] == FAST


def test_a_long_wait_between_calls_is_not_taken_for_lag(robot):
    robot.time += 3
    robot.trip = Trip((0.1, 0.2, 0.3), (FREE,) * 3)
    assert robot.drive(0.05) == [FAST]


def test_progress_from_an_observer_with_another_model_is_refused(robot):
    robot.gate.on_progress(Progress(robot.time + 0.01, 1, 0, 0.9, model="another"), robot.now)
    assert (robot.gate.tick(robot.now)[0], robot.cause) == (pytest.approx(SLOW), "wrong_model")


def test_a_fallback_that_its_own_rule_forbids_is_never_the_decision():
    tiger = load_model("tiger")
    template = Template(tiger, {"listen": "p(0) < 0.9", "open_left": "p(1) > 0.9"}, fallback="listen")
    action, _ = Shield(tiger, Rules(template, {})).decide(np.array([0.95, 0.05]), tiger.action_index("open_left"))
    assert tiger.actions[action] == "open_right"


def test_an_uncalibrated_model_permits_only_the_slowest_speed_unless_accepted():
    robot = Robot(calibrated=False)
    assert (max(robot.drive(1)), robot.cause) == (SLOW, "uncalibrated")
    assert Robot(calibrated=False, accept_uncalibrated=True).drive(1)[-1] == FAST


def test_shadow_mode_reports_but_does_not_cap():
    robot = Robot(shadow=True)
    robot.belief = [0, 0, 1, 1]
    assert (robot.drive(0.1), robot.gate.verdict.permitted, robot.cause) == ([1, 1], 0, "max_risk")


def test_new_rules_apply_to_the_permit_in_force(robot):
    robot.gate.replace_shield(Shield(robot.model, Rules(Template(robot.model, {"fast": "length > 5"}), {})))
    assert robot.gate.tick(robot.now)[0] == pytest.approx(MEDIUM)


def history(live, observations, *, run=1, first_step=0):
    live.on_history(run, first_step, np.zeros(len(observations), int), np.array(observations, int))
    return live.plan and live.plan.decision.action


def test_a_restarted_planner_replays_the_bad_evidence():
    model = variant(segments=segments(6), prior=[30, 1, 1])
    assert [history(LivePlanner(Planner(model)), seen) for seen in ([], [1] * 5)] == [2, 0]


def test_a_run_that_begins_inside_a_segment_stays_slowest_until_one_that_it_knows_all_about():
    model = variant(segments=segments(3, 1, 1), prior=[30, 1, 1], links=[{"segments": [0, 2], "same": 0.95}])
    live = LivePlanner(Planner(model))
    assert [history(live, [-1] + [0] * more, first_step=1) for more in range(4)] == [0, 0, 2, 0]


def test_a_late_history_is_ignored_and_a_senseless_one_withdraws_the_plan(velocity):
    live = LivePlanner(Planner(velocity))
    assert [history(live, [0] * count) for count in (6, 3, 6)] == [2, 2, 2]
    with pytest.raises(InputError, match="observation 7"):
        history(live, [0] * 6 + [7])
    assert live.plan is None
    assert history(live, [0] * 35) is None
