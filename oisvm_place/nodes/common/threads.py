"""Keeps the numerical libraries from taking every core of a small robot."""

import cv2
from threadpoolctl import threadpool_limits


def limit_threads(threads: int) -> None:
    cv2.setNumThreads(threads)
    threadpool_limits(threads)
