"""Sensors and actuators."""
