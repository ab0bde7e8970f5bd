"""Hysteresis models behind one interface.

`fitting.train` fits one, `file.save` and `file.load` store it, `prediction.predict` runs it along a history, and
`material.Material` puts it in a solver.
"""
