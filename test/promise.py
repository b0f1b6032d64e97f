"""The shield's promise, written apart from the gate: the most that the messages seen so far can justify.

It keeps every message and searches them, where the gate keeps running state. Defaults are spelt out here.
"""

import math

PERMIT, PROGRESS, COMMAND, HANDOVER, SKEW, MARGIN = 1.0, 0.5, 0.5, 0.2, 0.05, 0.1
REACTION, DECELERATION, OBSTACLE, UNSEEN = 0.1, 1.0, 7, 8
RULES = {"medium": "p(heavy) <= 0.1", "fast": "p(clear) >= 0.9"}
SITE_RULES = {
    "medium": "standing_berth(medium) >= 0.1 and walking_berth(medium) >= 0.1",
    "fast": "standing_berth(fast) >= 0.3 and walking_berth(fast) >= 0.3",
}


def permitted_level(features):
    """RULES, and a max_risk of 0.025, on the paper's collision table."""
    clear, light, heavy, _ = features
    if not (heavy <= 0.1 and 0.056 * light + 0.11 * heavy <= 0.025):
        return 0
    return 2 if clear >= 0.9 and 0.14 * light + 0.25 * heavy <= 0.025 else 1


class Messages:
    def __init__(self, model):
        self.fingerprint, self.speeds = model.fingerprint, [speed.mps for speed in model.file.speeds]
        self.ros = self.steady = None
        self.log = []  # (kind, fields, stamp, ROS time and steady time of receipt)
        self.sent = []  # (ROS time, speed)

    def at(self, ros, steady):
        if self.ros is not None and ros < self.ros:
            self.log, self.sent = [], self.sent[-1:] and [(ros, self.sent[-1][1])]
        self.ros, self.steady = ros, steady
        self.log = [entry for entry in self.log if ros - entry[3] < 5]
        self.sent = [each for each in self.sent[:-1] if ros - each[0] < 5] + self.sent[-1:]

    def receive(self, kind, stamp, **fields):
        self.log.append((kind, fields, stamp, self.ros, self.steady))

    def send(self, speed):
        self.sent.append((self.ros, speed))

    def newest(self, kind, lifetime, **place):
        """The fields and stamp of the newest such message, if it is fresh and nothing has voided it."""
        own = [entry for entry in self.log if entry[0] == kind and place.items() <= entry[1].items()]
        sound = [entry for entry in own if entry[2] <= entry[3] + SKEW]
        if not sound:
            return None
        first = max(sound, key=lambda entry: entry[2])  # of equal stamps, the one received first
        later = own[[entry is first for entry in own].index(True) + 1 :]
        voided = any(entry[2] > entry[3] + SKEW or (entry[2] == first[2] and entry[1] != first[1]) for entry in later)
        fresh = max(self.ros - first[2], self.steady - first[4]) <= lifetime
        return (first[1], first[2]) if fresh and not voided else None


class SitePromise(Messages):
    def limit(self, speed):
        """In m/s. While all the evidence is sound, what was sent last may still be coming down by the ramp."""
        progress, action = self.newest("progress", PROGRESS), self.newest("action", PERMIT)
        if not (progress and action and action[0]["model"] == self.fingerprint and action[0]["speed"] in (0, 1, 2)):
            return self.speeds[0]
        named = progress[0]["features"]
        if progress[0]["sight"] == UNSEEN or not all(value >= 0 for value in named.values()):
            return self.speeds[0]
        level = 0
        for name, berth in (("medium", 0.1), ("fast", 0.3)):
            least = min(named[f"standing_berth({name})"], named[f"walking_berth({name})"])
            if not (named[f"risk({name})"] <= 0.04 and named[f"room({name})"] > 0 and least >= berth):
                break
            level += 1
        ramp = max((mps - DECELERATION * (self.ros - time) for time, mps in self.sent[-1:]), default=0)
        return max(self.speeds[min(level, action[0]["speed"])], ramp)


class Promise(Messages):
    """On a route."""

    def __init__(self, model):
        super().__init__(model)
        self.steps = [(i, length) for i, segment in enumerate(model.file.segments) for length in segment.lengths]
        self.file, self.histories = model.file, {}  # for each run, the longest

    def receive_history(self, run, observations):
        self.histories[run] = max(self.histories.get(run, []), list(observations), key=len)

    def level(self, run, step):
        belief, action = (self.newest(kind, PERMIT, run=run, step=step) for kind in ("belief", "action"))
        if not (belief and action and belief[0]["model"] == action[0]["model"] == self.fingerprint):
            return None
        features, speed = belief[0]["features"], action[0]["speed"]
        valid = len(features) == 4 and all(p >= 0 for p in features) and abs(sum(features[:3]) - 1) <= 1e-6
        return min(speed, permitted_level(features)) if valid and speed in (0, 1, 2) else 0

    def limit(self, speed):
        """In m/s, for a robot that must be able to brake from `speed`."""
        progress = self.newest("progress", PROGRESS)
        if not progress or not 0 <= progress[0]["step"] < len(self.steps):
            return self.speeds[0]
        (run, step, remaining, sights), stamp = progress[0].values(), progress[1]
        if math.isnan(remaining) or max(sights[:2], default=0) >= OBSTACLE:
            return self.speeds[0]
        ends = [time for time, _ in self.sent[1:]] + [self.ros]
        driven = sum(mps * max(0, end - max(time, stamp)) for (time, mps), end in zip(self.sent, ends, strict=False))
        handing_over = step > 0 and self.since_entering(run, step) <= HANDOVER
        level = self.level(run, step)
        if level is None and handing_over:
            level = self.level(run, step - 1)
        known = self.histories.get(run, [])
        evidence = [known[:count] for count in [step, *[step - 1] * handing_over] if count <= len(known)]
        own = max((self.supported(seen, step, remaining - driven, speed) for seen in evidence), default=0)
        return self.speeds[min(level or 0, own)]

    def supported(self, seen, step, remaining, driving):
        """The highest level that Bayes's rule permits in every step that the robot could not brake before."""
        for level in (2, 1):
            speed, slowest = min(self.speeds[level], driving), self.speeds[0]
            reach = MARGIN + speed * REACTION + (speed**2 - slowest**2) / (2 * DECELERATION) - 1e-9
            ahead, start = [step], remaining
            while start <= reach and ahead[-1] < len(self.steps):
                ahead.append(ahead[-1] + 1)
                start += self.steps[ahead[-1]][1] if ahead[-1] < len(self.steps) else 0
            if all(each < len(self.steps) and permitted_level(self.belief(seen, each)) >= level for each in ahead):
                return level
        return 0

    def belief(self, seen, step):
        segment = self.steps[step][0]
        weights = self.file.segments[segment].prior or self.file.prior
        for (where, _), observation in zip(self.steps, seen, strict=False):
            if where == segment and observation >= 0:
                likelihoods = list(self.file.observations.values())[observation]
                weights = [weight * likelihood for weight, likelihood in zip(weights, likelihoods, strict=True)]
        return [*(weight / sum(weights) for weight in weights), None]

    def since_entering(self, run, step):
        entered, newest, inside = math.inf, -math.inf, False
        for kind, fields, stamp, ros, steady in self.log:
            if kind == "progress" and newest < stamp <= ros + SKEW:
                here, newest = (fields["run"], fields["step"]) == (run, step), stamp
                entered = max(self.ros - ros, self.steady - steady) if here and not inside else entered
                inside = here
        return entered
