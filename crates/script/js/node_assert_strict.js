// `node:assert/strict`. The names given here hide the loose ones.
import { strict } from "./assert.js";

export default strict;

export * from "./node_assert.js";
export const { equal, notEqual, deepEqual, notDeepEqual } = strict;
