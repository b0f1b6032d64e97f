"""One self-contained HTML page about a rule file."""

import base64
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from axpomcp_ros.files.text import PathLike, replacing
from axpomcp_ros.rules import Rules
from axpomcp_ros.rules.rule_file import Round, RuleFile
from axpomcp_ros.studies import figures, rule_plots
from axpomcp_ros.studies.audit import Audit
from axpomcp_ros.synthesis.fit import fit
from axpomcp_ros.traces import Decisions

UNEXPECTED_ROWS = 50


def write_report(path: PathLike, file: RuleFile, strict: Rules, findings: Audit, decisions: Decisions | None) -> None:
    template, model = strict.template, strict.model
    usable = file.loose.keys() == strict.values.keys() and template.allows(file.loose)
    loose = Rules(template, file.loose) if usable and file.loose else None
    shape = len(model.feature_names), len(model.actions)
    queries = [q for q in file.evidence.queries if (len(q.features), len(q.answers)) == shape] if file.evidence else []
    answers = [(query.features, action) for query in queries for action, count in enumerate(query.answers) if count]
    if answers:
        features, taken = map(np.array, zip(*answers, strict=True))
    else:
        features, taken = (
            (decisions.features, decisions.actions) if decisions else (np.zeros((0, shape[0])), np.zeros(0, int))
        )

    rounds = file.evidence.rounds if file.evidence else []
    if not rounds and decisions:
        sizes = sorted({max(1, len(decisions) >> shift) for shift in range(6)})
        fits = [fit(template, decisions[:size], time_limit=2) for size in sizes]
        rounds = [Round(decisions=each.decisions, intervals=each.intervals) for each in fits if each.optimal]

    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.6g}"

    variables = [("variable", "strict", "loose", "interval")] + [
        (name, number(value), number(file.loose.get(name)), " to ".join(map(number, file.intervals.get(name, [None]))))
        for name, value in strict.values.items()
    ]
    page = jinja2.Environment(autoescape=True).from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    html = page.render(
        model=model,
        file=file,
        findings=findings,
        variables=variables,
        points="the queried beliefs" if answers else "the recorded decisions" if decisions else None,
        regions=[_embedded(rule_plots.regions(strict, loose, action, features, taken)) for action in template.formulas],
        narrowing=_embedded(rule_plots.narrowing(rounds)) if rounds and rounds[-1].intervals else None,
        unexpected=findings.unexpected_rows(UNEXPECTED_ROWS),
    )
    with replacing(path) as output:
        output.write(html)


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(figures.to_bytes(figure, "png")).decode()
