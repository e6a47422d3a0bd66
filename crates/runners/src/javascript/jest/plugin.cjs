// jest takes a sequencer and a reporter only by path. This class is both, and hands over to the worker.
'use strict';

class Plugin {
  /** @type {any} The worker's side. */
  static host;

  /** @param {any} options */
  constructor(options) {
    this.options = options;
  }

  /** @param {any[]} tests @param {object} shard */
  shard(tests, shard) {
    return Plugin.host.sequencer(this.options).shard(tests, shard);
  }

  /** @param {any[]} tests */
  sort(tests) {
    return Plugin.host.sort(tests, this.options);
  }

  /** @param {any[]} tests */
  allFailedTests(tests) {
    return tests;
  }

  /** @param {any[]} tests @param {object} results */
  cacheResults(tests, results) {
    Plugin.host.sequencer(this.options).cacheResults(tests, results);
  }

  /** @param {any} _test @param {any} result */
  onTestCaseResult(_test, result) {
    if (result.muster) Plugin.host.hear(result.muster);
  }

  /** @param {any} test @param {any} result */
  onTestFileResult(test, result) {
    Plugin.host.conclude(test, result);
  }

  onRunComplete() {
    Plugin.host.complete();
  }
}

module.exports = Plugin;
