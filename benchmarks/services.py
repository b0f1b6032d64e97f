"""The planner and synthesis through ROS."""

import itertools
import time

import numpy as np
import rclpy
from axpomcp_ros.msg import Action, Observation
from axpomcp_ros.srv import LoadRules, QueryPolicy, SynthesizeRules
from graph import Graph
from measuring import median_time
from rclpy.executors import SingleThreadedExecutor

from axpomcp_ros.nodes.messages import LATCHED
from axpomcp_ros.nodes.planner import MAX_HISTORIES


def batch(count, steps=5):
    return {
        "lengths": [steps] * count,
        "actions": [0] * steps * count,
        "observations": [1] * steps * count,
        "seeds": range(count),
    }


def live_decisions():
    for settings in ({}, {"search": "textbook", "simulations": 2**13}):
        with Graph() as graph:
            graph.start("planner", "robot", model="velocity", **settings)
            actions, runs = graph.listen(Action, "action"), itertools.count(1)
            observer = graph.node.create_publisher(Observation, "observation", LATCHED)
            # A node of its own, so that reading its large answers is not counted as the planner's delay.
            asker = rclpy.create_node("asker", namespace=graph.namespace, context=graph.context, enable_rosout=False)
            client, reader = (
                asker.create_client(QueryPolicy, "query_policy"),
                SingleThreadedExecutor(context=graph.context),
            )
            reader.add_node(asker)

            def delay(graph=graph, actions=actions, runs=runs, observer=observer):
                graph.spin(0.005)
                run, sent = next(runs), time.perf_counter()
                observer.publish(Observation(run=run, speeds=[0] * 5, observations=[1] * 5))
                graph.wait(lambda: actions and actions[-1].run == run, "a decision")
                return (time.perf_counter() - sent) * 1e3

            graph.call(QueryPolicy, "query_policy", **batch(1))
            request, idle, busy = QueryPolicy.Request(**batch(10_000)), [], []
            delay()
            while len(busy) < 1500:  # in turns, so that both meet the same disturbances
                answer = client.call_async(request)
                while not answer.done():
                    busy.append(delay())
                    reader.spin_once(timeout_sec=0)
                idle += [delay() for _ in range(len(busy) - len(idle))]
            idle, busy = np.percentile(idle, [50, 99]), np.percentile(busy, [50, 99])
            figure = f"median {busy[0]:.2f} ms against {idle[0]:.2f} idle; 99th {busy[1]:.2f} against {idle[1]:.2f}"
            yield f"A live decision during a batch of 10,000 queries, `{settings.get('search', 'tuned')}`", figure


def calls():
    with Graph() as graph:
        graph.start("planner", "synthesis", model="velocity")
        graph.start("synthesis", "synthesis", model="velocity", output_folder=graph.folder)
        graph.start("shield", "robot", model="velocity", rules="none")
        path = graph.call(SynthesizeRules, "synthesize_rules").path
        yield (
            "Default synthesis through the services, warm",
            f"{median_time(lambda: graph.call(SynthesizeRules, 'synthesize_rules')):.2f} s",
        )
        for count in (1, 10_000, 10_001):
            seconds = median_time(lambda count=count: graph.call(QueryPolicy, "query_policy", **batch(count)), 3)
            yield (
                f"`query_policy` with a batch of {count:,}",
                f"{seconds * 1e3:,.0f} ms" + ", refused" * (count > MAX_HISTORIES),
            )
        yield "`load_rules`", f"{median_time(lambda: graph.call(LoadRules, 'load_rules', path=path)) * 1e3:.0f} ms"


BENCHMARKS = [live_decisions, calls]
