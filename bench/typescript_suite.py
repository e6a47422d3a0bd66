"""Writes a strict ESM TypeScript project whose tests pass, the same for the same arguments."""

import json
import random
from pathlib import Path

MODULUS = 9973

SHARED = f"""export type Parsed = {{ value: number }} | {{ error: string }};

export const fold = (sum: number, next: number): number => (sum * 17 + next) % {MODULUS};
"""

MODULE = """import {{ fold, type Parsed }} from "./shared.ts";
{imports}
export const BASE: number = [{bases}].reduce(fold, {own});

export interface Entry {{
  readonly key: number;
  readonly tags: readonly string[];
}}

export function digest(length: number): number {{
  return Array.from({{ length }}, (_, at) => at).reduce(fold, BASE);
}}

export function read(text: string): Parsed {{
  const digits = /^#(\\d+)$/.exec(text)?.[1];
  return digits === undefined ? {{ error: `cannot read ${{text}}` }} : {{ value: Number(digits) }};
}}

export class Shelf<T extends Entry> {{
  readonly #entries: T[] = [];

  put(entry: T): void {{
    if (this.#entries.some(({{ key }}) => key === entry.key)) throw new Error("taken");
    this.#entries.push(entry);
  }}

  async tagged(tag: string): Promise<number> {{
    return this.#entries.filter(({{ tags }}) => tags.includes(tag)).length;
  }}
}}
"""


def fold(start: int, values: list[int]) -> int:
    for value in values:
        start = (start * 17 + value) % MODULUS
    return start


def test(number: int, base: int, size: int) -> str:
    bodies = [
        f"assert.equal(unit.digest({size}), {fold(base, list(range(size)))});",
        f'assert.deepEqual(unit.read("#{size}"), {{ value: {size} }});',
        "const shelf = new unit.Shelf<unit.Entry>();\n"
        f'    for (let key = 0; key < {size}; key++) shelf.put({{ key, tags: key % 3 ? [] : ["x"] }});\n'
        f'    assert.equal(await shelf.tagged("x"), {(size + 2) // 3});',
    ]
    return f'  it("case {number}", async () => {{\n    {bodies[number % 3]}\n  }});\n'


def write(root: Path, files: int, modules: Path, mocha: bool = False) -> None:
    """Each of `files` modules imports two earlier ones, and has a file of ten tests."""
    chance = random.Random(1)
    for folder in ("src", "test"):
        (root / folder).mkdir(parents=True)
    (root / "node_modules").symlink_to(modules)
    (root / "src/shared.ts").write_text(SHARED)
    bases: list[int] = []
    for at in range(files):
        needs, own = chance.sample(range(at), min(at, 2)), chance.randrange(MODULUS)
        bases.append(fold(own, [bases[need] for need in needs]))
        imports = "".join(f'import {{ BASE as base{need} }} from "./u{need}.ts";\n' for need in needs)
        names = ", ".join(f"base{need}" for need in needs)
        (root / f"src/u{at}.ts").write_text(MODULE.format(imports=imports, bases=names, own=own))
        head = "" if mocha else 'import { describe, it } from "node:test";\n'
        head += f'import assert from "node:assert/strict";\nimport * as unit from "../src/u{at}.ts";\n'
        cases = "".join(test(number, bases[at], chance.randrange(1, 200)) for number in range(10))
        (root / f"test/u{at}.test.ts").write_text(f'{head}\ndescribe("u{at}", () => {{\n{cases}}});\n')
    scripts = {"test": "mocha --import=tsx 'test/*.ts'"} if mocha else {}
    (root / "package.json").write_text(json.dumps({"type": "module", "scripts": scripts}))
    options = {
        "strict": True,
        "target": "es2022",
        "lib": ["es2023"],
        "module": "nodenext",
        "rewriteRelativeImportExtensions": True,
        "skipLibCheck": True,
        "types": ["node"],
        "rootDir": ".",
        "outDir": "dist",
    }
    (root / "tsconfig.json").write_text(json.dumps({"compilerOptions": options, "include": ["src", "test"]}))
