# Somebody whom the observer follows. A cart or a forklift counts too, once it has been seen to move.
uint32 id       # the same for as long as they stay in view
float32 x       # metres, in the map frame
float32 y
float32 vx      # m/s
float32 vy
