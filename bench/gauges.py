"""Taking times, rates and memory."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

from bench import client
from holdall.limits import MIB


def seconds_for(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def rate_of(work, seconds):
    """Calls a second, one after another."""
    calls, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        work()
        calls += 1
    return calls / elapsed


def typical_ms(work, calls):
    """The median time of one call."""
    return median(seconds_for(work) for _ in range(calls)) * 1000


def typical_ms_in_turn(works, calls):
    """The median time of one call of each, taken in turn so that all meet the same machine."""
    turns = [[seconds_for(work) for work in works] for _ in range(calls)]
    return [median(times) * 1000 for times in zip(*turns, strict=True)]


def start_ms(server, key):
    """The time from starting a stopped server until it has served a file."""
    return seconds_for(server.start, lambda: client.serves(server, key)) * 1000


@contextmanager
def meanwhile(work, *, threads=1, pause=0):
    """Call `work` again and again during the block. An error of its own is raised afterwards."""
    finished = threading.Event()

    def repeat():
        work()
        while not finished.wait(pause):
            work()

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            finished.set()
    for future in futures:
        future.result()


@contextmanager
def memory_of(server):
    """Gives a list that grows by the MiB in use, first before the block and then during it.

    That is the proportional set size of all the server's processes, so shared pages count once.
    """
    family = server.family()

    def in_use():
        return sum(process.memory_full_info().pss for process in family) / MIB

    samples = [in_use()]
    with meanwhile(lambda: samples.append(in_use()), pause=0.1):
        yield samples
