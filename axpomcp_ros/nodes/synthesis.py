"""The synthesis node: on request, queries the planner and writes a rule file."""

import math
from pathlib import Path
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import Positive, Schema
from axpomcp_ros.files.text import require_writable
from axpomcp_ros.models import load_model
from axpomcp_ros.msg import SynthesisProgress
from axpomcp_ros.nodes.adapter import Adapter, run
from axpomcp_ros.nodes.messages import MAX_TEXT, RECENT
from axpomcp_ros.nodes.remote_policy import RemotePolicy
from axpomcp_ros.rules import load_template
from axpomcp_ros.rules.rule_file import read_rule_file
from axpomcp_ros.srv import QueryPolicy, SynthesizeRules
from axpomcp_ros.synthesis.fit import Fit
from axpomcp_ros.synthesis.strategies import synthesize


class Parameters(Schema):
    model: str
    output_folder: str = "~/.ros/axpomcp"
    planner_timeout: Positive = 15.0  # seconds to wait for a planner, which may be compiling


class SynthesisNode(Adapter):
    def __init__(self) -> None:
        super().__init__("synthesis")
        self.settings = self.read(Parameters)
        self.model = load_model(self.settings.model)
        self.folder = Path(self.settings.output_folder).expanduser().resolve()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"output_folder: {self.folder} cannot be made: {error.strerror}") from None
        self.busy = False
        self.planner = self.create_client(QueryPolicy, "query_policy")
        self.progress = self.create_publisher(SynthesisProgress, "synthesis_progress", RECENT)
        self.create_service(
            SynthesizeRules, "synthesize_rules", self.on_request, callback_group=ReentrantCallbackGroup()
        )
        self.get_logger().info(f"Ready: rules for {self.model.name} go to {self.folder}.")

    async def on_request(self, request: Any, response: Any) -> Any:
        if self.busy:
            response.message = "another synthesis is running"
            return response
        self.busy = True
        try:
            await self.in_background(lambda: self.synthesize(request, response))
        except InputError as error:
            response.message = str(error)
        self.busy = False
        self.get_logger().info(response.message)
        return response

    def synthesize(self, request: Any, response: Any) -> None:
        if max(len(request.rule_template), len(request.strategy), len(request.output)) > MAX_TEXT:
            raise InputError(f"a name or a path is longer than the limit of {MAX_TEXT} characters")
        if not 0 < request.time_limit < math.inf:
            raise InputError(f"time_limit must be a number of seconds above 0, but is {request.time_limit}")
        path, template = self.destination(request.output), load_template(request.rule_template, self.model)

        def on_fit(best: Fit) -> None:
            if self.stopping:
                raise InputError("the node is stopping")
            lows, highs = ([ends[i] for ends in best.intervals.values()] for i in (0, 1))
            self.progress.publish(
                SynthesisProgress(
                    decisions=best.decisions,
                    budget=request.budget,
                    variables=list(best.intervals),
                    lows=lows,
                    highs=highs,
                )
            )

        policy = RemotePolicy(
            self.planner, self.model, patience=self.settings.planner_timeout, time_limit=request.time_limit
        )
        learner = synthesize(
            template,
            policy,
            strategy=request.strategy,
            budget=request.budget,
            seed=request.seed,
            time_limit=request.time_limit,
            on_fit=on_fit,
        )
        learner.save(path)
        best = learner.result
        response.success, response.message, response.path = True, f"wrote {path}", str(path)
        response.sentences, response.variables = best.strict.sentences(), list(best.strict.values)
        response.values, response.loose = list(best.strict.values.values()), list(best.loose.values.values())
        response.decisions, response.violations = best.decisions, best.violations
        response.stopped_because = learner.stopped_because
        response.return_lost = learner.cost.lost if learner.cost else math.nan

    def destination(self, output: str) -> Path:
        """Anyone on the network may call, so nothing is written outside the folder, or over another kind of file."""
        try:
            path = (self.folder / output).resolve()
            exists = path.exists()
        except (OSError, RuntimeError) as error:
            raise InputError(f"output: {error}") from None
        if self.folder not in path.parents:
            raise InputError(f"output: '{output}' is not a file inside the output_folder, {self.folder}")
        require_writable(path)
        if exists:
            try:
                read_rule_file(path)
            except InputError:
                raise InputError(f"output: {path} exists and is not a rule file; choose another name") from None
        return path


def main() -> None:
    run("synthesis", SynthesisNode)
