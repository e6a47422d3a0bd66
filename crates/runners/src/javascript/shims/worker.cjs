// The program of a node:test or mocha worker.
'use strict';

const { watchStream } = require('./audit.cjs');
const { config, exit } = require('./channel.cjs');
const lifetime = require('./lifetime.cjs');
const loader = require('./loader.cjs');

const { writeSync } = require('node:fs');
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
