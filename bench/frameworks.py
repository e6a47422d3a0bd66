"""vitest and jest under muster, beside their own commands, without the type check.

The corpus suites are comment-parser (jest) and zod (vitest). zod needs Node 24, from node24/bin in the
peers folder; its `mini` tests are timed as a small case, and all of it as a large one.
"""

import os
import re
from collections.abc import Callable

from harness import Bench, Side


def counter(pattern: str) -> Callable[[str], int]:
    return lambda output: int(re.findall(pattern, re.sub(r"\x1b\[[\d;]*m", "", output))[-1])


def main(bench: Bench) -> None:
    node24 = {"PATH": f"{bench.peers / 'node24/bin'}:{os.environ['PATH']}"}
    jest = ["node_modules/.bin/jest", "--coverage=false"]
    vitest = ["node_modules/.bin/vitest", "run"]
    cases = [
        ("jest: comment-parser", "comment-parser", jest, [], {}, None),
        ("jest: one file", "comment-parser", jest, ["tests/unit/util.spec.ts"], {}, None),
        ("vitest: zod mini", "zod", vitest, ["src/v4/mini"], node24, None),
        ("vitest: one file", "zod", vitest, ["src/v4/mini/tests/brand.test.ts"], node24, None),
        ("vitest: all of zod", "zod", vitest, [], node24, 1),
    ]
    for title, suite, own, paths, env, rounds in cases:
        if bench.wants(title):
            muster = [str(bench.muster), "run", "--no-typecheck", *paths]
            sides = [
                Side("muster", muster, env, counter(r"(\d+) passed")),
                Side(own[0].rsplit("/")[-1], own + paths, env, counter(r"Tests:? +(\d+) passed")),
            ]
            bench.race(title, bench.corpus / suite, sides, rounds, warm_up=rounds is None)
