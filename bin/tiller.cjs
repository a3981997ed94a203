#!/usr/bin/env node
// Loads the parts of the bundle on demand, each with its V8 code cache.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const dist = join(__dirname, '..', 'dist');
const parts = new Map();

function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!parts.has(name)) {
    const part = { exports: {} };
    parts.set(name, part);
    const filename = join(dist, name);
    // V8 ignores a cache that another version of Node made, and compiles the text instead.
    const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData: readFileSync(`${filename}.v8`) });
    script.runInThisContext()(part, part.exports, load, __filename);
  }
  return parts.get(name).exports;
}

load('./main.js');
