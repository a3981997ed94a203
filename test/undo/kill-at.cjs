// Preloaded by the crash tests: the process dies just before its Nth change to the file system.
const fs = require('node:fs');

let left = Number(process.env.KILL_AT);
for (const name of 'write writeFile rename link symlink unlink rm rmdir chmod lutimes ftruncate'.split(' ')) {
  const original = fs[`${name}Sync`];
  fs[`${name}Sync`] = (...args) => {
    if (args[0] !== 1 && args[0] !== 2 && --left === 0) process.kill(process.pid, 'SIGKILL');
    return original(...args);
  };
}
