const anyOf = (patterns: string): string => `(?:${patterns.trim().split(/\s+/).join('|')})`;

/** Folders that programs keep their keys in. Whatever lies there is secret, even if it is named like a sample. */
const KEY_FOLDERS = anyOf(String.raw`
  \.ssh \.gnupg \.aws \.azure \.kube \.password-store \.local/state/tiller \.local/share/keyrings
  \.config/(?:gcloud|gh|op|rclone|sops|doctl|google-chrome|chromium) \.mozilla Library/Keychains
  etc/ssl/private etc/wireguard NetworkManager/system-connections`);

const FILES = anyOf(String.raw`
  \.env(?:[._-][^/]*|rc|~)? [^/]+\.env \.dev\.vars [._]netrc \.npmrc \.pypirc \.pgpass \.my\.cnf \.mylogin\.cnf \.s3cfg
  \.boto \.?htpasswd \.git-credentials \.vault[-_](?:token|pass[^/]*) \.dockercfg \.docker/config\.json \.m2/settings\.xml
  \.[a-z_]*_history fish_history id_(?:rsa|dsa|ecdsa|ed25519)[^/]* ssh_host_[^/]*_key kubeconfig \.config/hub
  [^/]*\.(?:pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|keytab|tfstate|tfstate\.backup|tfvars|secret|token)
  (?:[^/]*[._-])?(?:credentials?|secrets?)(?:\.[^/.]+)?\.(?:json|ya?ml|toml|ini|txt|xml|csv|conf|properties)
  \.?credentials \.secret \.token (?:passwords?|tokens?|api[_-]?keys?)\.txt service[_-]?account[^/]*\.json
  client_secret[^/]*\.json \.(?:codex|composer)/auth\.json huggingface/token wp-config\.php
  etc/(?:g?shadow-?|master\.passwd|sudoers) proc/[^/]+(?:/task/[^/]+)?/(?:environ|mem) proc/kcore dev/k?mem`);

const SECRET = new RegExp(`/(?:${KEY_FOLDERS}|\\.?secrets)(?:/|$)|/${FILES}$`, 'i');
const AMONG_KEYS = new RegExp(`/${KEY_FOLDERS}/`, 'i');
const PUBLIC = /\.pub$|\/known_hosts$/i;
const SAMPLE = /[._-](?:example|sample|template|dist)(?:\.\w+)?$|\/\.env[._-]defaults?$/i;

/** Whether the file, by its name alone, is one that holds keys or passwords. */
export function isSecretPath(absolutePath: string): boolean {
  if (!SECRET.test(absolutePath) || PUBLIC.test(absolutePath)) return false;
  return !SAMPLE.test(absolutePath) || AMONG_KEYS.test(absolutePath);
}

const SECRET_VARIABLE =
  /SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|_(?:KEYS?|PASS|PWD|PAT|AUTH|DSN)$|_KEY_|(?:DATABASE|DB|REDIS|MONGO(?:DB)?)_UR[LI]/i;

export function isSecretVariable(name: string): boolean {
  return SECRET_VARIABLE.test(name) || /^(?:KEY|PASS)$/.test(name);
}
