"""What runs beside the user's tests, and the decision that steers it.

This package travels as a zipapp under the name `sheriff_probe`. So it runs on Python 3.9, imports
itself only relatively, and needs nothing but the standard library and the project's own tools.
"""
