"""The whole public API. None of it needs ROS. docs/python.md goes through it with examples.

On a robot, `Driver` is all that is needed:

>>> driver = Driver("site.yaml", rules="rules.yaml")
>>> driver.on_plan(points, stamp)
>>> driver.on_pose((x, y, yaw), stamp)
>>> driver.on_scan(scan, stamp)
>>> forward, turn = driver.limit((forward, turn), stamp)

In a study, the parts are used one by one:

>>> model = load_model("velocity")
>>> rules = synthesize(load_template("default", model), LocalPolicy(Planner(model))).result.strict
>>> evaluate(model, shield=Shield(model, rules)).expected_return
"""

from axpomcp_ros.driving.driver import Driver
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import UNKNOWN, Belief, Model, load_model
from axpomcp_ros.models.features import Feature
from axpomcp_ros.models.tabular import Tabular
from axpomcp_ros.planning.planner import Decision, Planner
from axpomcp_ros.planning.policy import LocalPolicy
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.planning.simulated import Simulated
from axpomcp_ros.rules import Auto, Rules, Template, load_rules, load_template
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.gate import Verdict
from axpomcp_ros.studies.audit import Audit, audit
from axpomcp_ros.studies.evaluation import Evaluation, evaluate
from axpomcp_ros.synthesis.fit import Fit, fit
from axpomcp_ros.synthesis.learner import Learner
from axpomcp_ros.synthesis.strategies import synthesize
from axpomcp_ros.traces import Decisions, load_traces

__all__ = [
    "UNKNOWN",
    "Audit",
    "Auto",
    "Belief",
    "Decision",
    "Decisions",
    "Driver",
    "Evaluation",
    "Feature",
    "Fit",
    "InputError",
    "Learner",
    "LocalPolicy",
    "Model",
    "Objection",
    "Planner",
    "Rules",
    "Settings",
    "Shield",
    "Simulated",
    "Tabular",
    "Template",
    "Verdict",
    "audit",
    "causes",
    "evaluate",
    "fit",
    "load_model",
    "load_rules",
    "load_template",
    "load_traces",
    "synthesize",
]
