"""The planner's speed and the quality of its decisions, each beside its baseline."""

import json
import math
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import oracles
from measuring import DATA, NO_DATA, command, mean_and_error, median_time, megabytes, timed
from samples import random_route, segments, variant

from axpomcp_ros.models import load_model
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.planning.tabular import informed_q
from axpomcp_ros.studies.evaluation import drive, evaluate

VELOCITY = load_model("velocity")


def textbook(simulations):
    return Settings(search="textbook", simulations=simulations, exploration=103)


def seconds_a_decision(planner):
    beliefs = [step.belief for run in range(50) for step in drive(planner, run)]
    return median_time(lambda: [planner.decide(belief, seed=i) for i, belief in enumerate(beliefs)]) / len(beliefs)


def against_the_yardstick():
    with tempfile.TemporaryDirectory() as folder:
        program, source = f"{folder}/yardstick", Path(__file__).with_name("yardstick.c")
        subprocess.run(["cc", "-O3", "-march=native", "-ffast-math", source, "-lm", "-o", program], check=True)

        def yardstick(simulations, runs):
            return json.loads(subprocess.run([program, str(simulations), str(runs)], capture_output=True).stdout)

        for power, runs in [(11, 100), (15, 6)]:
            pairs = [(evaluate(VELOCITY, textbook(2**power), runs=runs), yardstick(2**power, runs)) for _ in range(3)]
            ours = statistics.median(result.simulations_per_second for result, _ in pairs)
            theirs = statistics.median(result["simulations_per_second"] for _, result in pairs)
            figure = f"{ours / 1e6:.2f} million a second, {ours / theirs:.2f} times the yardstick's {theirs / 1e6:.2f}"
            yield f"`textbook` at 2^{power} simulations", figure
        slow = yardstick(2**15, 60)

    regret, seconds = 1.6343 - slow["expected_return"], 2**15 / slow["simulations_per_second"]
    for simulations in (2**power for power in range(12)):
        result = evaluate(VELOCITY, Settings(simulations=simulations), runs=1000)
        if result.regret <= regret:
            own = seconds_a_decision(Planner(VELOCITY, Settings(simulations=simulations)))
            figure = f"regret {result.regret:.2f} in {own * 1e6:.0f} µs a decision, 1/{seconds / own:.0f} of its time"
            yield f"`tuned` against the yardstick's regret of {regret:.1f} at 2^15", figure
            break


def against_pomdp_py():
    from pomdp_py_peer import simulations_per_second

    theirs, ours = simulations_per_second(VELOCITY, 2048), evaluate(VELOCITY, textbook(2048)).simulations_per_second
    yield "pomdp-py at 2^11", f"{theirs / 1e3:.0f} thousand a second; `textbook` is {ours / theirs:.0f} times that"


def textbook_regret():
    for power, runs in [(11, 1000), (13, 600), (15, 400)]:
        result = evaluate(VELOCITY, textbook(2**power), runs=runs, jobs=2)
        yield f"Regret of `textbook` at 2^{power}", f"{result.regret:.1f} ± {result.regret_standard_error:.1f}"


def default_regret():
    for name in ("velocity", "look_first"):
        result = evaluate(load_model(name), runs=300)
        milliseconds = 1e3 * seconds_a_decision(Planner(load_model(name)))
        yield f"Regret of the default on `{name}`", f"{result.regret:.4f}, at {milliseconds:.3f} ms a decision"
    models = [random_route(np.random.default_rng(seed), segments=segments(3, 9, 5, 12)) for seed in range(20)]
    regrets = [evaluate(model, runs=30).regret for model in models]
    yield (
        "The same on 20 random routes whose sensors depend on speed",
        f"mean {np.mean(regrets):.4f}, worst {max(regrets):.4f}",
    )


def tiger_regret():
    for source, options in [("tiger", {}), (DATA / "pomdp" / "tiger.pomdp", {"discount": 0.95, "resets": True})]:
        if options and not DATA.is_dir():
            yield "tiger.pomdp", NO_DATA
            continue
        model, losses = load_model(source), []
        planner, table = Planner(model), {lead: oracles.tiger_q(lead, **options) for lead in range(-20, 21)}
        for run in range(100):
            losses.append(0.0)
            for step in drive(planner, run):
                q = table[round(math.log(step.belief.weights[0] / step.belief.weights[1], 0.85 / 0.15))]
                losses[-1] += model.discount**step.belief.step * (q.max() - q[step.action])
        yield f"Regret on `{Path(source).name}`, against value iteration", f"{np.mean(losses):.4f}"


def against_qmdp(runs=100):
    if not DATA.is_dir():
        yield "QMDP", NO_DATA
    for path in sorted(DATA.glob("pomdp/*.pomdp")):
        if path.stem == "tag_avoid":
            continue  # a hundred runs say too little there
        model = load_model(path)
        planner, q = Planner(model), informed_q(model)[0]

        def earned(steps, model=model):
            return sum(model.discount**belief.step * model.reward(belief, action) for belief, action in steps)

        def qmdp(run, model=model, q=q):
            rng, belief = np.random.default_rng([0, run]), model.initial()
            rng.integers(2**62)  # as drive does, so that both policies meet the same luck
            while belief.step < model.run_length:
                yield belief, (action := int((belief.weights @ q).argmax()))
                belief = model.update(belief, action, model.sample_observation(belief, action, rng))

        seconds, ours = timed(
            lambda p=planner: [earned((s.belief, s.action) for s in drive(p, run)) for run in range(runs)]
        )
        theirs = [earned(qmdp(run)) for run in range(runs)]
        gain = mean_and_error([a - b for a, b in zip(ours, theirs, strict=True)])
        pace = f"{seconds / runs / model.run_length * 1e3:.1f} ms a decision"
        yield (
            f"Return on `{path.name}`",
            f"{np.mean(ours):.3f} against QMDP's {np.mean(theirs):.3f} (gain {gain}), {pace}",
        )
    result = evaluate(load_model("rocksample_7_8"), runs=400, jobs=2)
    yield "Return on `rocksample_7_8`", f"{result.expected_return:.1f} ± {result.standard_error:.1f}"


def whole_return(planner, negligible=1e-6):
    """With no sampling: it follows every observation, until a belief's discounted probability is negligible."""
    model, chosen, total = planner.model, {}, 0.0
    layer = {model.key(model.initial()): (model.initial(), 1.0)}
    for _ in range(model.run_length):
        following = {}
        for key, (belief, weight) in layer.items():
            if key not in chosen:
                chosen[key] = planner.decide(belief, seed=len(chosen)).action
            total += weight * model.reward(belief, chosen[key])
            weights = weight * model.discount * model.predict(belief, chosen[key])
            for observation in np.flatnonzero(weights > negligible):
                after = model.update(belief, chosen[key], int(observation))
                before = following.get(model.key(after), (None, 0))[1]
                following[model.key(after)] = after, before + weights[observation]
        layer = following
    return total


def tag_avoid():
    if not DATA.is_dir():
        yield "tag_avoid.pomdp", NO_DATA
        return
    model = load_model(DATA / "pomdp" / "tag_avoid.pomdp")
    default, timed_ = (whole_return(Planner(model, settings)) for settings in (Settings(), Settings(seconds=0.01)))
    yield (
        "Return on `tag_avoid.pomdp`, over all histories",
        f"{timed_:.2f} at 10 ms a decision; {default:.2f} by default",
    )


def time_budget():
    for name, search in [("velocity", "textbook"), ("rocksample_7_8", "tuned")]:
        model = load_model(name)
        planner, start = Planner(model, Settings(search=search, seconds=0.005)), model.initial()
        overruns = [timed(lambda p=planner, b=start: p.decide(b))[0] - 0.005 for _ in range(1000)]
        yield (
            f"Overrun of a 5 ms budget, `{search}` on `{name}`",
            f"{np.percentile(overruns, 99) * 1e3:.2f} ms at the 99th percentile",
        )


def long_routes():
    def drive_whole(model, laps):
        planner, rng = Planner(model), np.random.default_rng(0)
        for _ in range(laps):
            belief = model.initial()
            while not belief.done:
                action = planner.decide(belief).action
                belief = model.update(belief, action, model.sample_observation(belief, action, rng))

    for kind in ("independent", "chained"):
        costs = []
        for steps in (100, 10_000):
            chain = [{"segments": [i, i + 1], "same": 0.8} for i in range(steps // 5 - 1)] * (kind == "chained")
            model = variant(segments=segments(*[5] * (steps // 5)), links=chain)
            costs.append(timed(lambda m=model, n=steps: drive_whole(m, 10_000 // n))[0] / 10_000)
        figure = f"{costs[1] * 1e3:.2f} ms, {costs[1] / costs[0]:.2f} times the cost on 100"
        yield f"A decision on 10,000 subsegments, {kind} segments", figure
    model, before = variant(segments=segments(*[5] * 2000)), megabytes()
    drive_whole(model, 10)
    yield "Memory over 100,000 decisions", f"{before:.0f} MB before, {megabytes():.0f} MB after"


def start_up():
    command("plan", "velocity")
    yield "Start to first decision, warm", f"{median_time(lambda: command('plan', 'velocity')):.2f} s"


def two_jobs():
    study = ["evaluate", "velocity", "--runs", 8000, "--jobs"]
    (one, first), (two, second) = (timed(lambda n=jobs: command(*study, n)) for jobs in (1, 2))
    same = first | {"simulations_per_second": 0} == second | {"simulations_per_second": 0}
    yield (
        "`evaluate --jobs 2`",
        f"{one / two:.2f} times one job's speed ({one:.0f} s); results {'identical' if same else 'DIFFER'}",
    )


BENCHMARKS = [
    against_the_yardstick,
    against_pomdp_py,
    textbook_regret,
    default_regret,
    tiger_regret,
    against_qmdp,
    tag_avoid,
    time_budget,
    long_routes,
    start_up,
    two_jobs,
]
