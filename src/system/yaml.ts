// A CommonJS library has no named exports through `import()`, so it is loaded late by way of this file.
export { parseDocument } from 'yaml';
