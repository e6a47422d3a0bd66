// `node:assert`, for scripts that import it out of habit.
import { assert } from "./assert.js";

export default assert;

export const { ok, equal, notEqual, strictEqual, notStrictEqual, match, doesNotMatch, fail, ifError } = assert;
export const { deepEqual, notDeepEqual, deepStrictEqual, notDeepStrictEqual, partialDeepStrictEqual } = assert;
export const { throws, doesNotThrow, rejects, doesNotReject } = assert;
export { strict } from "./assert.js";
export { AssertionError } from "./mismatch.js";
