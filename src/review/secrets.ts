import { HOME_KEY_STORES, SYSTEM_KEY_STORES } from '../system/key-stores.ts';

const anyOf = (patterns: string): string => `(?:${patterns.trim().split(/\s+/).join('|')})`;

const STORES = new Set([...HOME_KEY_STORES, ...SYSTEM_KEY_STORES].map((store) => store.toLowerCase()));
/** `a` and `a/b`, for a store `a/b/c`. */
const ABOVE_STORES = new Set(
  [...STORES].flatMap((store) => [...store.matchAll(/\//g)].map(({ index }) => store.slice(0, index))),
);

/** Whether a key store lies below this path, which is relative to a home. */
export const leadsToKeyStore = (folder: string): boolean => ABOVE_STORES.has(folder.toLowerCase());

/** A store counts in any folder, since that may be another user's home, a backup or a project. */
function inKeyStore(path: string): boolean {
  let open: string[] = [];
  for (const name of path.split('/')) {
    const tails = [name, ...open.map((folder) => `${folder}/${name}`)];
    if (tails.some((tail) => STORES.has(tail))) return true;
    open = tails.filter((tail) => ABOVE_STORES.has(tail));
  }
  return false;
}

const FILES = anyOf(String.raw`
  \.env(?:[._-][^/]*|rc|~)? [^/]+\.env \.dev\.vars \.?htpasswd \.vault[-_](?:token|pass[^/]*) \.[a-z_]*_history
  fish_history id_(?:rsa|dsa|ecdsa|ed25519)[^/]* ssh_host_[^/]*_key kubeconfig pip\.(?:conf|ini) [^/]*\.keychain(?:-db)?
  [^/]*\.(?:pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|keytab|tfstate|tfstate\.backup|tfvars|secret|token)
  (?:[^/]*[._-])?(?:credentials?|secrets?)(?:\.[^/.]+)?\.(?:json|ya?ml|toml|ini|txt|xml|csv|conf|properties)
  \.?credentials \.secret \.token (?:passwords?|tokens?|api[_-]?keys?)\.txt service[_-]?account[^/]*\.json
  client_secret[^/]*\.json huggingface/token wp-config\.php
  etc/(?:g?shadow-?|master\.passwd|sudoers) proc/[^/]+(?:/task/[^/]+)?/(?:environ|mem) proc/kcore dev/k?mem`);

const SECRET = new RegExp(`/\\.?secrets(?:/|$)|/${FILES}$`);
const PUBLIC = /\.pub$|\/known_hosts$/i;
const SAMPLE = /[._-](?:example|sample|template|dist)(?:\.\w+)?$|\/\.env[._-]defaults?$/i;

/** In a key store, even what is named like a sample is secret. */
const isSecret = (path: string): boolean =>
  (inKeyStore(path) || (SECRET.test(path) && !SAMPLE.test(path))) && !PUBLIC.test(path);

/** Whether the file, by its name alone, is one that holds keys or passwords. Letter case doesn't count. */
export function isSecretPath(absolutePath: string): boolean {
  // By way of upper case, as macOS does it: there `ſ` is an `s`.
  const path = absolutePath.toUpperCase().toLowerCase();
  // Windows also takes `.env.` and `.env::$DATA` for `.env`.
  const onWindows = (): string => path.replaceAll('\\', '/').replace(/::\$data$|(?<![. ])[. ]+$/, '');
  return isSecret(path) || (path.includes('\\') && isSecret(onWindows()));
}

const SECRET_VARIABLE =
  /SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|_(?:KEYS?|PASS|PWD|PAT|AUTH|DSN)$|_KEY_|(?:DATABASE|DB|REDIS|MONGO(?:DB)?)_UR[LI]/i;

export function isSecretVariable(name: string): boolean {
  return SECRET_VARIABLE.test(name) || /^(?:KEY|PASS)$/.test(name);
}
