"""What makes a job a task.

`journal.py` decides what to send, what to deliver and when a run is quiet. It has no threads and no
I/O, and neither have its parts. `task.py` is the shell round it, for threads and for asyncio.
"""
