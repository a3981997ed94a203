import { ARCHIVES } from './archives.ts';
import { BUILTINS } from './builtins.ts';
import { CONTAINERS } from './containers.ts';
import { DATA } from './data.ts';
import { DEVELOPMENT } from './development.ts';
import { DISKS } from './disks.ts';
import { FILES } from './files.ts';
import { GIT } from './git.ts';
import { NETWORK } from './network.ts';
import { PACKAGES } from './packages.ts';
import { PROCESSES } from './processes.ts';
import type { RowTable } from './row.ts';
import { SCRIPTED } from './scripted.ts';
import { SYSTEM } from './system.ts';
import { TEXT } from './text.ts';
import { WRAPPERS } from './wrappers.ts';

export const PROGRAMS: RowTable[] = [
  ARCHIVES,
  BUILTINS,
  CONTAINERS,
  DATA,
  DEVELOPMENT,
  DISKS,
  FILES,
  GIT,
  NETWORK,
  PACKAGES,
  PROCESSES,
  SCRIPTED,
  SYSTEM,
  TEXT,
  WRAPPERS,
];
