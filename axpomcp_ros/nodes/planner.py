"""The planner node: from observations to a belief and a speed command, and answers for synthesis."""

from array import array
from typing import Annotated, Any

from pydantic import Field
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.duration import Duration
from rclpy.time import Time

from axpomcp_ros.driving.live_planner import REPEAT, LivePlanner, Plan
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.msg import Action, Belief, Observation, Progress
from axpomcp_ros.nodes.adapter import IDLE_TICK, Adapter, run
from axpomcp_ros.nodes.messages import LATCHED, LATEST, RECENT, from_progress
from axpomcp_ros.planning.background import BackgroundPlanner, Questions
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.shield.decision import load_shield
from axpomcp_ros.srv import QueryPolicy
from axpomcp_ros.traces.csv_trace import append_to

MAX_HISTORIES = 10_000
MAX_NUMBERS = 2_000_000  # steps in a request, and features in its response
INSTANT, SAME_STEP = Duration(nanoseconds=1000), Duration(seconds=0.001)


class Parameters(Settings):
    model: str
    seed: Annotated[int, Field(ge=0)] = 0
    mask_rules: str = ""  # a rule file or "none", to mask the search's root
    trace: str = ""  # a CSV file to add the live decisions to


class PlannerNode(Adapter):
    def __init__(self) -> None:
        super().__init__("planner", tick=IDLE_TICK)
        settings = self.read(Parameters)
        self.model = model = load_model(settings.model)
        mask = load_shield(settings.mask_rules, model) if settings.mask_rules else None
        self.background = BackgroundPlanner(model, settings)
        self.create_service(QueryPolicy, "query_policy", self.on_query, callback_group=MutuallyExclusiveCallbackGroup())
        if isinstance(model, SpeedModel):
            trace = append_to(settings.trace, model, self.get_logger().error) if settings.trace else None
            self.live = LivePlanner(Planner(model, settings), seed=settings.seed, mask=mask, trace=trace)
            self.beliefs = self.create_publisher(Belief, "belief", RECENT)
            self.actions = self.create_publisher(Action, "action", RECENT)
            self.create_subscription(Observation, "observation", self.on_observation, LATCHED)
            if model.has_sights:
                self.create_subscription(Progress, "progress", self.on_progress, LATEST)
            # The live search runs in this timer's thread, so a hung search stops the repeats too.
            self.create_timer(REPEAT, self.announce)
            self.announced: tuple[Plan | None, Time] = None, Time(clock_type=self.get_clock().clock_type)
        self.get_logger().info(f"Ready: {settings.search} search on {model.name} ({model.fingerprint}).")

    def on_observation(self, message: Observation) -> None:
        try:
            self.live.on_history(message.run, message.first_step, message.speeds, message.observations)
        except InputError as error:
            self.get_logger().error(f"No decision, since the observation message is invalid: {error}")
        self.announce()
        if self.live.plan and self.live.plan.belief.surprised:
            self.get_logger().warning("An observation was impossible under the model; the belief restarted from it.")

    def on_progress(self, message: Progress) -> None:
        before = self.live.plan
        self.live.on_progress(from_progress(message, len(self.model.actions)))
        if self.live.plan and not self.live.plan.asks_as(before):
            self.announce()

    def announce(self) -> None:
        if self.live.plan is None:
            return
        run, belief, decision, _ = self.live.plan
        model = self.live.model
        common = {"stamp": self.stamp().to_msg(), "run": run, "step": belief.step, "model": model.fingerprint}
        self.beliefs.publish(Belief(**common, features=array("d", model.features(belief)), surprised=belief.surprised))
        self.actions.publish(
            Action(
                **common,
                speed=decision.action,
                mps=model.mps[decision.action],
                q=array("d", decision.q),
                visits=array("I", decision.visits),
            )
        )

    def stamp(self) -> Time:
        """A simulated clock moves in steps, and the shield takes two decisions under one stamp for a conflict."""
        now, (plan, last) = self.get_clock().now(), self.announced
        if now <= last < now + SAME_STEP:
            now = last if self.live.plan and self.live.plan.asks_as(plan) else last + INSTANT
        self.announced = self.live.plan, now
        return now

    async def on_query(self, request: Any, response: Any) -> Any:
        response.model = self.model.fingerprint
        response.message = self.refusal(request)
        if response.message:
            return response
        questions = Questions(request.lengths, request.actions, request.observations, request.seeds)
        try:
            answers = await self.in_background(lambda: self.background.ask(questions))
        except InputError as error:
            response.message = str(error)
            return response
        response.statuses.frombytes(answers.statuses.tobytes())
        response.actions.frombytes(answers.actions.tobytes())
        response.features.frombytes(answers.features.tobytes())
        response.q.frombytes(answers.q.tobytes())
        response.success = True
        return response

    def refusal(self, request: Any) -> str:
        model, count = self.model, len(request.lengths)
        if request.model not in ("", model.fingerprint):
            return f"the planner has another model: {model.name} ({model.fingerprint}), not {request.model[:40]}"
        if count > MAX_HISTORIES or max(len(request.actions), count * len(model.feature_names)) > MAX_NUMBERS:
            return f"a request holds at most {MAX_HISTORIES:,} histories, and {MAX_NUMBERS:,} steps or features"
        if len(request.seeds) != count or not sum(request.lengths) == len(request.actions) == len(request.observations):
            return "a request needs a seed for each history, and an action and an observation for each step"
        return ""


def main() -> None:
    run("planner", PlannerNode)
