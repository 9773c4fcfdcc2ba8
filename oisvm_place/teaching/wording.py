"""How lessons are put in words, by the services and by the commands."""

from typing import Any


def counted(count: int, noun: str) -> str:
    return f'{count} {noun}{"" if count == 1 else "s"}'


def described(lesson: Any) -> str:
    return f'lesson {lesson.id}: {lesson.label}, {counted(lesson.samples, "sample")}'


def relabeled(lesson: Any) -> str:
    return f'All of lesson {lesson.id} is now {lesson.label}.'
