"""The post's rules in plain Python, as slowly as it states them. It shares no code with the compiled simulator."""

import numpy as np

STEP = {"E": (1, 0), "W": (-1, 0), "S": (0, 1), "N": (0, -1)}


def draws_of(seed, walk=0):
    """The random numbers of one of `walks(seed=seed)`, from SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = int(np.random.default_rng(seed).random() * 2**32) << 32 | walk

    def bits():
        nonlocal state
        mixed = state = (state + 0x9E3779B97F4A7C15) % 2**64
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
        return (mixed ^ mixed >> 31) >> 2

    state = bits()
    return lambda: bits() % 2**32 / 2**32


def literal_walk(rules, maze, random, *, max_steps=900, drying_time=100, ties="shared", beta=1.0, use="", disuse=False):
    """Return the cells and the fitness. `rules` maps (walls, ranks, exit) to ten moves, and gains those invented."""
    walls, mud = maze.walls.tolist(), maze.delayed.tolist()
    height, width = len(walls), len(walls[0])
    wet = [[0] * width for _ in range(height)]

    def is_block(x, y):
        return not (0 <= x < width and 0 <= y < height) or walls[y][x]

    def sense(x, y):
        around = [(x + dx, y + dy) for dx, dy in STEP.values()]
        blocked = "".join(side for side, cell in zip(STEP, around, strict=True) if is_block(*cell))
        levels = [0 if is_block(a, b) else wet[b][a] for a, b in around]
        if ties == "shared":
            ranks = [sorted(levels, reverse=True).index(level) for level in levels]
        else:
            ranks = [sorted(range(4), key=lambda side: -levels[side]).index(side) for side in range(4)]
        exit_x, exit_y = min(maze.goals, key=lambda goal: (goal[0] - x) ** 2 + (goal[1] - y) ** 2)
        return blocked, tuple(ranks), "N" * (exit_y < y) + "S" * (exit_y > y) + "E" * (exit_x > x) + "W" * (exit_x < x)

    x, y = maze.start
    cells, fitness = [(x, y)], 0
    for _ in range(max_steps):
        for row in wet:
            for column in range(width):
                if row[column] > 0:
                    row[column] -= 1
        wet[y][x] = drying_time

        situation = sense(x, y)
        if situation not in rules:
            rules[situation] = "".join("EWSN"[int(random() * 4)] for _ in range(10))
        slots = list(rules[situation])
        slot = int(random() * len(slots))
        dx, dy = STEP[slots[slot]]

        if is_block(x + dx, y + dy):
            fitness -= 10
            if disuse:
                slots[slot] = "EWSN"[int(random() * 4)]
        else:
            x, y = x + dx, y + dy
            fitness -= beta if mud[y][x] else 1
            if use == "any move" or (use == "new cell" and (x, y) not in cells):
                slots[int(random() * len(slots))] = slots[slot]
        rules[situation] = "".join(slots)
        cells.append((x, y))
        if (x, y) in maze.goals:
            fitness += 1000
            break
    return cells, fitness
