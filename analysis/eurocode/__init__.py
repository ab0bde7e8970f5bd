"""The component method of EN 1993-1-8:2005. Lengths are in mm, stresses in MPa, forces in kN."""
