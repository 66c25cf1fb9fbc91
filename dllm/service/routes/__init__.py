"""The calls, a module for each group. Their docstrings are the API's reference.

Those that advance a test are coroutines, which take a fraction of a millisecond of the event loop. FastAPI runs the
plain functions in threads.
"""
