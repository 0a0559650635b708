"""Replays a labelled corpus as events and scores the finals. Needs no torch."""
