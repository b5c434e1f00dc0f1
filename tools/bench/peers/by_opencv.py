"""The graphs' work in OpenCV's own filters, into arrays that are allocated once."""

from typing import Any

import cv2
import numpy as np
from measure import Array

from peers import Peer
from peers.arrays import plain
from peers.formulas import GAUSSIAN, SEPIA

CLAMP = {"borderType": cv2.BORDER_REPLICATE}


def harris(img: Array) -> Peer:
    out = np.empty_like(img)
    peer = plain("OpenCV", lambda: cv2.cornerHarris(img, 3, 3, 0.04, out, **CLAMP))
    # It scales each derivative by 1 / 12, and the response is of the fourth degree in them.
    return Peer(peer.name, peer.work, out * 12**4)


def blur(img: Array) -> Peer:
    out, weights = np.empty_like(img), np.array(GAUSSIAN, np.float32)
    return plain("OpenCV", lambda: cv2.sepFilter2D(img, -1, weights, weights, out, **CLAMP))


def edges(img: Array) -> Peer:
    gx, gy = np.empty((2, *img.shape), np.int16)
    ax, ay = np.empty((2, *img.shape), np.uint8)

    def work() -> Any:
        cv2.spatialGradient(img, gx, gy, **CLAMP)
        return cv2.add(cv2.convertScaleAbs(gx, ax), cv2.convertScaleAbs(gy, ay), ax)

    return plain("OpenCV", work)


def unsharp(img: Array) -> Peer:
    out = np.empty_like(img)
    return plain(
        "OpenCV", lambda: cv2.addWeighted(img, 2.5, cv2.blur(img, (3, 3), out, **CLAMP), -1.5, 0, out)
    )


def sepia(rgb: Array) -> Peer:
    floats, toned = np.empty((2, *rgb.shape), np.float32)
    out, matrix = np.empty_like(rgb), 255 * np.array(SEPIA, np.float32)

    def work() -> Any:
        floats[...] = rgb
        return cv2.convertScaleAbs(cv2.sqrt(cv2.transform(floats, matrix, toned), toned), out)

    return plain("OpenCV", work)


def distance(a: Array, b: Array) -> Peer:
    return plain("OpenCV", lambda: cv2.norm(a, b) / a.size**0.5)


def halve(img: Array) -> Peer:
    smooth = np.empty_like(img)
    return plain("OpenCV", lambda: cv2.blur(img, (3, 3), smooth, **CLAMP)[::2, ::2].copy())
