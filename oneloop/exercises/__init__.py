"""Four checked exercises for each lesson: write it, build it, fix it, extend it."""

from oneloop.exercises.definition import KINDS, Exercise, exercises_of, find_exercise

__all__ = ["KINDS", "Exercise", "exercises_of", "find_exercise"]
