"""The keeper: a small process that fetches a worker's jobs, renews their leases and ends them.

A handler may hold the GIL for any time, so no thread of the worker could be relied on for that.
`link.py` is the worker's side. The rest runs in the keeper, which imports nothing of the program's.
They send each other pickled tuples, each the name of what is to be done and its arguments.
"""
