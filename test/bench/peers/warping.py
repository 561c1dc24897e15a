"""Perturbs a label image cell by cell with OpenCV, using segflow's family of transforms."""

import cv2
import numpy as np
from scipy import ndimage

cv2.setNumThreads(1)


def create_octagon(radius):
    y, x = np.abs(np.mgrid[-radius : radius + 1, -radius : radius + 1])
    return (x + y <= radius + (radius > 1)).astype(np.uint8)


OCTAGONS = [create_octagon(radius) for radius in range(5)]


def warp_cell(labels, s, cell):
    """Returns the window that contains the warped cell and its binary mask, or None if it is outside the image."""
    height, width = labels.shape
    label, box, (xx, xy, yx, yy, shift_x, shift_y), dither = cell
    source = (labels[box] == label).view(np.uint8) * np.uint8(255)
    moments = cv2.moments(source, True)
    area = moments["m00"]
    x, y = moments["m10"] / area, moments["m01"] / area
    rows, columns = source.shape
    # (to_x, to_y) is the image of the source's first pixel, and the window bounds the whole warped source.
    to_x, to_y = box[1].start + x + shift_x - xx * x - xy * y, box[0].start + y + shift_y - yx * x - yy * y
    left = max(int(to_x - xx + min(xy * rows, 0)), 0)
    top = max(int(to_y - yy + min(yx * columns, 0)), 0)
    right = min(int(to_x + xx * columns + max(xy * rows, 0)) + 2, width)
    bottom = min(int(to_y + yy * rows + max(yx * columns, 0)) + 2, height)
    if right <= left or bottom <= top:
        return None
    matrix = np.array([[xx, xy, to_x - left], [yx, yy, to_y - top]])
    shape = (cv2.warpAffine(source, matrix, (right - left, bottom - top)) > 127).view(np.uint8)
    for radius in range(min(int(min(s, 0.25) * (area / np.pi) ** 0.5 + dither), 4), 0, -1):
        opened = cv2.morphologyEx(shape, cv2.MORPH_OPEN, OCTAGONS[radius], borderValue=0)
        if cv2.countNonZero(opened):
            shape = opened
            break
    return np.s_[top:bottom, left:right], shape.view(bool)


def draw_cells(labels, s, size, rng):
    boxes = [(label, box) for label, box in enumerate(ndimage.find_objects(labels), 1) if box]
    areas = np.bincount(labels.ravel())[1:]
    radius = np.sqrt(np.median(areas[areas > 0]) / np.pi)
    draws = rng.uniform(-s, s, (6, len(boxes)))
    scale_x, scale_y = size * (1 + 0.2 * draws[:2])
    angle, shear = np.radians(10 * draws[2:4])
    sine, cosine, slant = np.sin(angle), np.cos(angle), np.tan(shear)
    linear = [scale_x * cosine, scale_y * (cosine * slant - sine), scale_x * sine, scale_y * (sine * slant + cosine)]
    transforms = np.stack([*linear, *(radius * draws[4:])], axis=1).tolist()
    dithers = rng.random(len(boxes)).tolist()
    return [(*boxes[index], transforms[index], dithers[index]) for index in rng.permutation(len(boxes))]


def paint_cells(labels, s, cells, canvas):
    for cell in cells:
        if warped := warp_cell(labels, s, cell):
            canvas[warped[0]][warped[1]] = cell[0]
