"""How lessons are put in words, by the services and by the commands."""

from typing import Any


def counted(count: int, noun: str) -> str:
    return f'{count} {noun}{"" if count == 1 else "s"}'


def described(lesson: Any) -> str:
    return f'lesson {lesson.id}: {lesson.label}, {counted(lesson.samples, "sample")}'


def relabeled(lesson: Any) -> str:
    return f'All of lesson {lesson.id} is now {lesson.label}.'


def merged(changes: Any) -> str:
    text = f'Took up {counted(changes.added, "new lesson")}'
    text += f', erased {changes.erased}' * bool(changes.erased)
    text += f', relabeled {changes.relabeled}' * bool(changes.relabeled)
    thinned = f' To stay within max_samples, {counted(changes.thinned, "sample")} had to go.'
    return f'{text}.{thinned * bool(changes.thinned)}'


def forgot_self_taught(count: int) -> str:
    return f'Forgot {counted(count, "self-taught lesson")}.'
