"""Searching with a pan-tilt head: geometry, the world map, planning and safe motion."""
