"""The shield's promise, written apart from the gate: the most that the messages seen so far can justify.

It keeps every message and searches them, where the gate keeps running state. Defaults are spelt out here.
"""

import math

PERMIT, PROGRESS, COMMAND, HANDOVER, SKEW, MARGIN = 1.0, 0.5, 0.5, 0.2, 0.05, 0.1
RULES = {"medium": "p(heavy) <= 0.1", "fast": "p(clear) >= 0.9"}


def permitted_level(features):
    """RULES, and a max_risk of 0.025, on the paper's collision table."""
    clear, light, heavy, _ = features
    if not (heavy <= 0.1 and 0.056 * light + 0.11 * heavy <= 0.025):
        return 0
    return 2 if clear >= 0.9 and 0.14 * light + 0.25 * heavy <= 0.025 else 1


class Promise:
    def __init__(self, model):
        self.fingerprint, self.speeds = model.fingerprint, [speed.mps for speed in model.file.speeds]
        self.steps = [(i, length) for i, segment in enumerate(model.file.segments) for length in segment.lengths]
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

    def level(self, run, step):
        belief, action = (self.newest(kind, PERMIT, run=run, step=step) for kind in ("belief", "action"))
        if not (belief and action and belief[0]["model"] == action[0]["model"] == self.fingerprint):
            return None
        features, speed = belief[0]["features"], action[0]["speed"]
        valid = len(features) == 4 and all(p >= 0 for p in features) and abs(sum(features[:3]) - 1) <= 1e-6
        return min(speed, permitted_level(features)) if valid and speed in (0, 1, 2) else 0

    def limit(self):
        """In m/s."""
        progress = self.newest("progress", PROGRESS)
        if not progress or not 0 <= progress[0]["step"] < len(self.steps):
            return self.speeds[0]
        (run, step, remaining), stamp = progress[0].values(), progress[1]
        segment = self.steps[step][0]
        room = remaining + sum(length for i, length in self.steps[step + 1 :] if i == segment)
        ends = [time for time, _ in self.sent[1:]] + [self.ros]
        driven = sum(
            speed * max(0, end - max(time, stamp)) for (time, speed), end in zip(self.sent, ends, strict=False)
        )
        if not driven + MARGIN < room or math.isnan(remaining):
            return self.speeds[0]
        level = self.level(run, step)
        if level is None and step and self.steps[step - 1][0] == segment and self.since_entering(run, step) <= HANDOVER:
            level = self.level(run, step - 1)
        return self.speeds[level or 0]

    def since_entering(self, run, step):
        entered, newest, inside = math.inf, -math.inf, False
        for kind, fields, stamp, ros, steady in self.log:
            if kind == "progress" and newest < stamp <= ros + SKEW:
                here, newest = (fields["run"], fields["step"]) == (run, step), stamp
                entered = max(self.ros - ros, self.steady - steady) if here and not inside else entered
                inside = here
        return entered
