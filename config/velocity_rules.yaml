# From `axpomcp synthesize velocity default`, without its evidence.
# Permit medium only if the collision risk at medium is at most 0.0109 times the length.
# Permit fast only if the collision risk at fast is at most 0.01699 times the length.
format: 1
model: 679ce1d29699c2d5
rules: {medium: risk(medium) <= x1 * length, fast: risk(fast) <= x2 * length}
values: {x1: 0.01090107229948357, x2: 0.01698985279397656}
