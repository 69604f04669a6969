"""Detectors: one file for each model family, and one for each runtime."""

from gaze_search.detectors.privacy import keep_private

keep_private()
