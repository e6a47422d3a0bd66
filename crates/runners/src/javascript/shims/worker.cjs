// The program of a node:test or mocha worker.
'use strict';

const { writeSync } = require('node:fs');

if (parseInt(process.versions.node) < 20) {
  writeSync(2, `muster needs Node 20 or later, and the one on PATH is ${process.version}\n`);
  process.exit(1);
}

const { watchStream } = require('./audit.cjs');
const { config, exit } = require('./channel.cjs');
const lifetime = require('./lifetime.cjs');
const loader = require('./loader.cjs');
const { serve } = config.framework === 'mocha' ? require('./mocha.cjs') : require('./node.cjs');

if (config.flags.node_options) process.env.NODE_OPTIONS = config.flags.node_options;
loader.install();
if (config.trace) require('./tracing.cjs').install();
lifetime.install();
lifetime.writeThrough(watchStream);
serve().catch((error) => {
  writeSync(2, `${error?.stack ?? error}\n`);
  exit(1);
});
