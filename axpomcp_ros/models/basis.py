"""What a model's risks rest on, and how to say a risk so that a person can judge it."""

from typing import Annotated

from pydantic import Field

from axpomcp_ros.files.schema import NonNegative, Number, Schema

MAX_PLACES = 1000


class Recorded(Schema):
    """What `calibrate` read. No decision and no fingerprint depends on it."""

    metres: NonNegative
    minutes: NonNegative
    near_misses: Annotated[int, Field(ge=0)]  # that top speed would have had; on a site, that were marked
    # On a site: the looks that found somebody, over those that the priors expect. Drift is measured from here.
    finds: NonNegative = 1.0
    places: Annotated[list[tuple[Number, Number]], Field(max_length=MAX_PLACES)] = []  # where, on a site


def basis(calibrated: bool, recorded: Recorded | None) -> str:
    """A sentence to go with any claim of a bound on a route."""
    if not calibrated:
        return "The model is NOT calibrated: its risks are placeholders, so this says nothing about a real robot."
    if recorded is None:
        return "This rests on the risks in the model's file, which does not say how much data is behind them."
    return (
        f"This rests on the model's risks, which were estimated from {recorded.metres:,.0f} m and "
        f"{recorded.minutes:,.0f} minutes of driving, with {recorded.near_misses:,} near misses imagined at top speed. "
        "It holds only while the place is as it was then."
    )


def odds(risk: float, unit: str) -> str:
    """Such as "1 in 40 km", for a risk in a metre, or "1 in 25 steps"."""
    if risk <= 0:
        return "none"
    count = 1 / risk
    if unit == "metre":
        return f"1 in {_round(count / 1000)} km" if count >= 995 else f"1 in {_round(count)} m"
    return f"1 in {_round(count)} {unit}s" if risk < 1 else f"every {unit}"


def _round(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.1f}".removesuffix(".0") if number < 1e15 else f"{number:.0e}"
