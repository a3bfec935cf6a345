"""A copy of what is costly to make again, and of the withdrawal log, outside both servers."""
