"""A program whose call graph is known (see graph.txt). It spends its time in the interpreter.

usage: graph.py CPU_SECONDS
"""

import sys
import time


def mix(x):
    return (x ^ x >> 15) * 40503 & 0xFFFFFFF


def rotate(x):
    return (x << 7 | x >> 21) & 0xFFFFFFF


def clamp(x):
    return x & 511 if x > 1000 else x


def square(x):
    return x * x


def area(x):
    return x if x & 1 else square(x) + square(x + 1)


def checksums(x):
    for i in range(400):
        x = rotate(mix(x + i))
    return x


def geometry(x):
    for i in range(300):
        x += area(clamp(x + i))
    return x & 0xFFFFFFF


def descend(x, depth):
    if depth == 0:
        return mix(x) + 1
    return descend(x, depth - 1) + descend(x + 1, depth - 1) & 0xFFFFFFF


def build(x):
    return len(sorted([x % 7, x % 5, x % 3] * 8))


def label(x):
    return len(f"item {x}".upper())


def records(x):
    for _ in range(20):
        x += build(x) + label(clamp(x))
    return x


def run(seconds):
    x, start = 1, time.process_time()
    while time.process_time() - start < seconds:
        x = checksums(x) + geometry(x) + records(x) + descend(x, 7) & 0xFFFFFFF
    return x


def main():
    print(run(float(sys.argv[1])))


main()
