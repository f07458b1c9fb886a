"""What commits 7651853 and 39fe0f7 released, and the tests that it all still holds.

Each commit wrote the folder of its name, and the later one `surface.json`, through `record.py`.
They stand for what users already have, so a failing test here is never mended by recording again.
"""
