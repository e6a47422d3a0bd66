// Ids for the tests of a file, and which of them a batch wants. The test processes and the worker both
// use this, so they agree without sending ids back and forth.
'use strict';

/**
 * What a batch asks of one file. `tests` is in the order asked for.
 * @typedef {{ tests: string[], skip: string[], ordered: boolean }} Wish
 */

/**
 * An id and all above it, longest first.
 * @param {string} id
 */
function* lineage(id) {
  for (let end = id.length; end > 0; end = id.lastIndexOf('::', end - 1)) yield id.slice(0, end);
  yield '';
}

/**
 * Names the tests of a tree in their written order; a repeated name gets `#2`, `#3`.
 * @template {{ name: string }} Node
 * @param {string[]} top The parts that each id begins with.
 * @param {Node} root
 * @param {(node: Node) => Node[] | undefined} childrenOf Undefined for a test.
 * @returns {Map<Node, { id: string, path: string[] }>} Suites too, but not the root.
 */
function nameAll(top, root, childrenOf) {
  const names = new Map();
  /** @type {Map<string, number>} */
  const repeats = new Map();
  /** @param {Node} parent @param {string[]} above */
  const walk = (parent, above) => {
    for (const node of childrenOf(parent) ?? []) {
      const path = [...above, node.name.toWellFormed?.() ?? node.name];
      const plain = path.join('::');
      if (childrenOf(node)) {
        names.set(node, { id: plain, path });
        walk(node, path);
        continue;
      }
      let [id, count] = [plain, repeats.get(plain) ?? 1];
      while (repeats.has(id)) id = `${plain}#${++count}`;
      repeats.set(id, 1).set(plain, count);
      names.set(node, { id, path: [...above, path[above.length] + id.slice(plain.length)] });
    }
  };
  walk(root, top);
  return names;
}

/**
 * Gives each wanted test its place in the order asked for, and leaves the others out.
 * @template Node
 * @param {Map<Node, { id: string }>} names
 * @param {(node: Node) => unknown} childrenOf
 * @param {Wish | undefined} wish Undefined wants all.
 * @returns {Map<Node, number>}
 */
function choose(names, childrenOf, wish) {
  const tests = [...names].filter(([node]) => !childrenOf(node));
  const places = new Map((wish?.tests ?? ['']).map((id, place) => [id, place]));
  const skip = new Set(wish?.skip);
  // A test may share its name with a suite. Having run, it must not take that suite along.
  const own = new Set(tests.map(([, { id }]) => id));
  const chosen = new Map();
  for (const [node, { id }] of tests) {
    const above = [...lineage(id)];
    const asked = above.find((part) => places.has(part));
    const skipped = above.some((part) => skip.has(part) && (part === id || !own.has(part)));
    if (asked !== undefined && !skipped) chosen.set(node, places.get(asked));
  }
  return chosen;
}

/**
 * Keeps what was not chosen from running, and puts the rest in order. Suites stay whole, so that their
 * hooks run once.
 * @template Node
 * @param {Node} node
 * @param {(node: Node) => Node[] | undefined} childrenOf
 * @param {Map<Node, number>} chosen
 * @param {boolean} ordered
 * @param {(node: Node) => void} drop Called for each test that is not wanted, and each suite of only such.
 * @returns {number} The first place at or below the node.
 */
function arrange(node, childrenOf, chosen, ordered, drop) {
  const children = childrenOf(node);
  const places = new Map(children?.map((child) => [child, arrange(child, childrenOf, chosen, ordered, drop)]));
  if (ordered) children?.sort((a, b) => Number(places.get(a)) - Number(places.get(b)) || 0);
  const first = [...places.values()].reduce((a, b) => Math.min(a, b), chosen.get(node) ?? Infinity);
  if (first === Infinity) drop(node);
  return first;
}

module.exports = { arrange, choose, lineage, nameAll };
