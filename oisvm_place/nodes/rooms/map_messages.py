"""Occupancy grids as ROS messages, both ways."""

from array import array

import numpy as np
from nav_msgs import msg as nav

from oisvm_place.errors import InputError
from oisvm_place.nodes.common.messages import pose_message
from oisvm_place.rooms.occupancy import OccupancyGrid
from oisvm_place.sensors import rigid
from oisvm_place.sensors.pose import Pose

RECORDED_MAP = 'place/recorded_map'  # Not `map`, which a robot's localizer would take for its own.


def grid_from(message: nav.OccupancyGrid) -> OccupancyGrid:
    info, cells = message.info, np.frombuffer(message.data, np.int8)
    if len(cells) != info.width * info.height:
        raise InputError(f'A map of {info.width} × {info.height} cells has {len(cells)} values.')
    at, turn = info.origin.position, info.origin.orientation
    yaw = rigid.yaw_of((0, 0, 0, turn.x, turn.y, turn.z, turn.w))
    origin = Pose(at.x, at.y, yaw, message.header.frame_id.lstrip('/'))
    return OccupancyGrid(cells.reshape(info.height, info.width), info.resolution, origin)


def grid_message(grid: OccupancyGrid) -> nav.OccupancyGrid:
    (height, width), origin = grid.cells.shape, pose_message(grid.origin)
    info = nav.MapMetaData(resolution=grid.resolution, width=width, height=height, origin=origin)
    message = nav.OccupancyGrid(info=info, data=array('b', grid.cells.tobytes()))
    message.header.frame_id = grid.origin.frame or 'map'
    return message
