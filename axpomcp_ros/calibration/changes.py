"""What calibrating again has changed, in sentences."""

from axpomcp_ros.models.basis import odds
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import centre_of
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.velocity import Velocity

RATIO = 1.5  # by which a figure must have changed to be worth a word
NOTICEABLE = 0.05  # and by how much, for the share of the looks that find somebody
NAMED = 3  # places


def changes_between(before: SpeedModel, after: SpeedModel) -> list[str]:
    """Nothing, for a model that was not calibrated."""
    if not before.calibrated:
        return []
    if isinstance(before, Site) and isinstance(after, Site):
        return _floor(before, after) or [f"No place has changed by a factor of {RATIO:g}."]
    assert isinstance(before, Velocity)
    assert isinstance(after, Velocity)
    found = _risks(before, after)
    found = found or [f"No risk has changed by a factor of {RATIO:g}."]
    if before.fingerprint != after.fingerprint:
        found.append("Rules for the old model do not fit this one: run synthesize again.")
    return found


def _risks(before: Velocity, after: Velocity) -> list[str]:
    found = []
    for speed, olds, news in zip(after.actions, before.collision, after.collision, strict=True):
        for kind, old, new in zip(after.states, olds, news, strict=True):
            if new > RATIO * old or old > RATIO * new:
                was, now = odds(old, after.risk_unit), odds(new, after.risk_unit)
                found.append(f"The risk at {speed} with {kind} {'rose' if new > old else 'fell'} from {was} to {now}.")
    return found


def _floor(before: Site, after: Site) -> list[str]:
    shares = {
        segment: (float(before.priors[segment] @ before.busy), float(prior @ after.busy))
        for segment, prior in after.priors.items()
        if segment in before.priors
    }
    busier = {each: new - old for each, (old, new) in shares.items() if new > max(RATIO * old, old + NOTICEABLE)}
    quieter = {each: old - new for each, (old, new) in shares.items() if old > max(RATIO * new, new + NOTICEABLE)}
    found = []
    for word, differences in [("busier", busier), ("quieter", quieter)]:
        most = sorted(differences, key=differences.__getitem__, reverse=True)[:NAMED]
        if places := ", ".join("({:g}, {:g})".format(*centre_of(segment)) for segment in most):
            found.append(f"Segments that are {word}: {len(differences):,}, most of all at {places}.")
    if new := len(after.priors) - len(shares):
        found.append(f"Segments seen for the first time: {new:,}.")
    return found
