"""How a simulated floor differs from its map. Discs are [disc, (x, y, radius)]."""

import numpy as np
from scipy import ndimage

from axpomcp_ros.simulation.ways import Ways
from axpomcp_ros.site.occupancy import Map

BOX, TABLE_LEG, STOCK = 0.3, 0.02, (0.1, 0.25)  # radii, in metres
TABLE = 0.25  # from its centre to its legs, along each axis
BOX_HEIGHT, TABLE_HEIGHT, STOCK_HEIGHT = 0.35, 0.72, 1.0  # metres
MOVABLE = 4.0  # square metres round a mapped block, at most, for it to be a pallet or the like
GONE, PUSHED, PUSH = 0.25, 0.4, 0.4  # the shares of those that have gone and that were pushed; and metres, at most


def out_of_date(static: Map, rng: np.random.Generator) -> Map:
    """The floor as it is now. Of the map's small blocks, some have gone and some have been pushed aside."""
    labels, _ = ndimage.label(static.walls, np.ones((3, 3)))
    walls, floor = static.walls.copy(), ~static.walls if static.floor is None else static.floor.copy()
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        block, luck = labels[rows, columns] == label, rng.random()
        if block.size * static.resolution**2 > MOVABLE or luck > GONE + PUSHED:
            continue
        cells = np.argwhere(block) + np.array([rows.start, columns.start])
        walls[tuple(cells.T)], floor[tuple(cells.T)] = False, True
        if luck > GONE:
            cells += np.round(rng.uniform(-PUSH, PUSH, 2) / static.resolution).astype(int)
            walls[tuple(cells.clip(0, np.array(walls.shape) - 1).T)] = True
    return static._replace(walls=walls, floor=floor & ~walls)


def cylinders(discs: np.ndarray) -> np.ndarray:
    """What `scatter` gave, as [cylinder, (x, y, radius, bottom, top)], with the tables' tops."""
    radii = discs[:, 2]
    tops = np.select([radii == BOX, radii == TABLE_LEG], [BOX_HEIGHT, TABLE_HEIGHT], STOCK_HEIGHT)
    centres = discs[radii == TABLE_LEG, :2].reshape(-1, 4, 2).mean(axis=1)
    boards = np.column_stack([centres, np.tile((1.5 * TABLE, TABLE_HEIGHT, TABLE_HEIGHT + 0.03), (len(centres), 1))])
    return np.vstack([np.column_stack([discs, np.zeros(len(discs)), tops]), boards])


def scatter(static: Map, ways: Ways, boxes: int, others: int, rng: np.random.Generator) -> np.ndarray:
    """Discs along the walls: boxes; and of the others, a third are tables and the rest stock that sticks out."""
    by_walls, tables = ways.places[ways.room <= np.quantile(ways.room, 0.1)], others // 3
    legs = rng.choice(by_walls, tables)[:, None] + TABLE * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    faces = np.flatnonzero(
        static.walls & ndimage.binary_dilation(~static.walls if static.floor is None else static.floor)
    )
    stock = static.centres(rng.choice(faces, others - tables if len(faces) else 0))
    radii = [np.full(boxes, BOX), np.full(4 * tables, TABLE_LEG), rng.uniform(*STOCK, len(stock))]
    return np.column_stack(
        [np.vstack([rng.choice(by_walls, boxes), legs.reshape(-1, 2), stock]), np.concatenate(radii)]
    )
