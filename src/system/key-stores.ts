// Where programs keep keys and passwords: files, and folders of them. The reviewer asks before a command reads one, and
// the sandbox hides them.

const list = (text: string): string[] => text.trim().split(/\s*[,\n]\s*/);

/** The folders in a home that hold programs' settings and data, on Linux, macOS and Windows. */
const SETTINGS_FOLDERS = list('.config, .local/share, Library/Application Support, AppData/Roaming, AppData/Local');

/** Many programs use the same name on each system, so each of these is looked for in every settings folder. */
const IN_SETTINGS = list(`
  gcloud, gh, GitHub CLI, hub, glab-cli, github-copilot, git/credentials, op, rclone, sops, age, doctl, hcloud, stripe
  netlify, com.vercel.cli, .wrangler/config, configstore, ngrok, containers/auth.json, helm/registry, helm/repositories.yaml
  pip/pip.conf, pip/pip.ini, pypoetry/auth.toml, uv/credentials, composer/auth.json, NuGet/NuGet.Config, postgresql/pgpass.conf
  keyrings, kwalletd, python_keyring, 1Password, Bitwarden, Bitwarden CLI, Microsoft/Credentials, Microsoft/Protect
  google-chrome, google-chrome-beta, Google/Chrome, Google/Chrome Beta, Google/Chrome Canary, chromium, BraveSoftware
  microsoft-edge, Microsoft Edge, Microsoft/Edge, vivaldi, opera, com.operasoftware.Opera, Opera Software, Arc/User Data
  Firefox, Mozilla, Thunderbird, Slack/Cookies, Slack/Local Storage, discord/Local Storage
  Code/User/globalStorage/state.vscdb, Cursor/User/globalStorage/state.vscdb`);

const IN_HOME = list(`
  .ssh, .gnupg, .password-store, .vault-token, .netrc, _netrc, .git-credentials, .local/state/tiller
  .aws, .azure, .kube, .oci, .s3cfg, .boto, .databrickscfg, .fly/config.yml, .wrangler/config, .terraformrc
  .terraform.d/credentials.tfrc.json, .pulumi/credentials.json, .sentryclirc, .pgpass, .my.cnf, .mylogin.cnf
  .dockercfg, .docker/config.json, .docker/key.pem, .docker/certs.d, .docker/contexts/tls, .docker/machine, .docker/trust
  .npmrc, .pypirc, .pip/pip.conf, .gradle/gradle.properties, .m2/settings.xml, .m2/settings-security.xml, .ivy2/.credentials
  .sbt/.credentials, .cargo/credentials, .cargo/credentials.toml, .gem/credentials, .composer/auth.json, .nuget/NuGet/NuGet.Config
  .codex/auth.json, .claude/.credentials.json, .gemini/oauth_creds.json, .copilot/config.json, .kaggle/kaggle.json
  .huggingface/token, .cache/huggingface/token, .cache/huggingface/stored_tokens
  .bash_history, .zsh_history, .bash_sessions, .zsh_sessions, .mozilla, .thunderbird
  Library/Keychains, Library/Cookies, Library/HTTPStorages, Library/Safari, Library/Containers/com.apple.Safari
  Library/Accounts, Library/Thunderbird, Library/Group Containers/2BUA8C4S2C.com.1password
  Library/Preferences/netlify, Library/Preferences/.wrangler/config, Library/Preferences/helm`);

/** Relative to a home folder. */
export const HOME_KEY_STORES: string[] = [
  ...IN_HOME,
  ...SETTINGS_FOLDERS.flatMap((folder) => IN_SETTINGS.map((name) => `${folder}/${name}`)),
];

/** Relative to the root folder. */
export const SYSTEM_KEY_STORES: string[] = list(
  'etc/ssl/private, etc/wireguard, etc/NetworkManager/system-connections, var/db/dslocal',
);
