#!/usr/bin/env node
// Loads the parts of the bundle on demand, each with its V8 code cache.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const dist = join(__dirname, '..', 'dist');
const definitions = {};
const parts = new Map();

/** A file defines the part that it is named for, and perhaps some that go with it. */
function readDefinitions(name) {
  const filename = join(dist, name);
  // V8 ignores a cache that another version of Node made, and compiles the text instead.
  const script = new Script(String(readFileSync(filename)), { filename, cachedData: readFileSync(`${filename}.v8`) });
  Object.assign(definitions, script.runInThisContext());
}

function load(name) {
  if (!name.startsWith('./')) return process.getBuiltinModule(name) ?? require(name);
  if (!parts.has(name)) {
    const part = { exports: {} };
    if (!definitions[name]) readDefinitions(name);
    parts.set(name, part);
    definitions[name](part, part.exports, load, __filename);
  }
  return parts.get(name).exports;
}

if (require.main === module) load('./main.js');
else {
  // The library loads its part through this. The command's first file defines the parts that the two share.
  readDefinitions('./main.js');
  module.exports = load;
}
