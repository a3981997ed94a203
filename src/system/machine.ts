import { readIfPresent } from './files.ts';

export function systemName(): string {
  if (process.platform === 'darwin') return 'macOS with BSD tools';
  if (process.platform === 'win32') return 'Windows with Git Bash and GNU tools';
  if (process.platform !== 'linux') return `${process.platform} with BSD tools`;
  const release = readIfPresent('/etc/os-release') ?? '';
  const name = /^PRETTY_NAME="?([^"\n]+)/m.exec(release)?.[1] ?? 'Linux';
  return `${name} with ${/^ID=alpine/m.test(release) ? 'BusyBox' : 'GNU'} tools`;
}
