import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../total.js';

test('an empty cart costs nothing', () => {
  assert.equal(total([]), 0);
});

test('each line counts as often as it was ordered', () => {
  assert.equal(total([{ cents: 250, count: 2 }, { cents: 100, count: 1 }]), 600);
});
