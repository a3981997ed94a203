const [UPPER, DIGITS] = ['ABCDEFGHIJKLMNOPQRSTUVWXYZ', '0123456789'];
const LETTERS = UPPER + UPPER.toLowerCase();
const ALNUM = LETTERS + DIGITS;
const HEX = `${DIGITS}abcdef`;

/** Makes up one credential of each kind from a seed. Each is `{ kind, text, secrets }`: the text holds the secrets. */
export function credentials(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const r = (length, alphabet = ALNUM) =>
    Array.from({ length }, () => alphabet[Math.floor(next() * alphabet.length)]).join('');
  const base64 = (text) => Buffer.from(text).toString('base64');
  const password = () => `${r(5, LETTERS)}${r(2, DIGITS)}${r(1, '!@#%^*_-')}${r(5)}`;
  const plain = () => `${r(6, LETTERS)}${r(2, DIGITS)}${r(6)}`;

  const formats = {
    github: `ghp_${r(36)}`,
    githubFine: `github_pat_${r(22)}_${r(59)}`,
    gitlab: `glpat-${r(20)}`,
    npm: `npm_${r(36)}`,
    slack: `xoxb-${r(12, DIGITS)}-${r(12, DIGITS)}-${r(24)}`,
    openai: `sk-proj-${r(74)}T3BlbkFJ${r(74)}`,
    anthropic: `sk-ant-api03-${r(93)}AA`,
    deepseek: `sk-${r(32, HEX)}`,
    groq: `gsk_${r(52)}`,
    huggingFace: `hf_${r(34, LETTERS)}`,
    stripe: `sk_live_${r(24)}`,
    google: `AIza${r(35)}`,
    amazon: `AKIA${r(16, `${UPPER}234567`)}`,
    alibaba: `LTAI${r(20)}`,
    sendgrid: `SG.${r(22)}.${r(43)}`,
    shopify: `shpat_${r(32, HEX)}`,
    docker: `dckr_pat_${r(27)}`,
    vault: `hvs.${r(95)}`,
    pypi: `pypi-Ag${r(80)}`,
    jwt: `eyJ${r(30)}.eyJ${r(60)}.${r(43)}`,
  };
  const settings = [
    (v) => `got ${v}.`,
    (v) => `用的是${v}吗`,
    (v) => `"a\\n${v}"`,
    (v) => `https://h.test/?q=${v}&a=1`,
  ];
  const places = {
    urlPassword: [password().replace('#', '!'), (v) => `postgres://app:${v}@db.internal:5432/shop`],
    urlUser: [r(40, HEX), (v) => `https://${v}@git.test/a/b.git`],
    slackHook: [r(24), (v) => `https://hooks.slack.com/services/T${r(8, UPPER)}/B${r(8, UPPER)}/${v}`],
    bearer: [r(32), (v) => `> Authorization: Bearer ${v}`],
    basic: [base64(`ada:${plain()}`), (v) => `{"authorization": "Basic ${v}"}`],
    cookie: [r(32), (v) => `Cookie: theme=dark; sid=${v}; lang=en`],
    header: [r(32, HEX), (v) => `curl -H 'X-Api-Key: ${v}' h.test`],
    query: [r(24), (v) => `GET /v1/items?page=2&access_token=${v}&sort=name`],
    env: [password(), (v) => `DB_PASSWORD=${v}`],
    words: [`${r(7, 'abcdefghij')}-${r(6, 'klmnopq')}`, (v) => `SMTP_PASS=${v}`],
    export: [r(40, `${ALNUM}+/`), (v) => `export AWS_SECRET_ACCESS_KEY="${v}"`],
    fish: [plain(), (v) => `set -gx DEPLOY_TOKEN ${v}`],
    ini: [password(), (v) => `password = ${v}`],
    properties: [password(), (v) => `signingPassword=${v}`],
    yaml: [password(), (v) => `  client_secret: ${v} # rotated`],
    kubernetes: [plain(), (v) => `- name: REDIS_PASSWORD\n  value: ${v}`],
    json: [password(), (v) => `{"user":"ada","password":"${v}"}`],
    escapedJson: [plain(), (v) => JSON.stringify(JSON.stringify({ apiKey: v }))],
    toml: [r(28), (v) => `live_mode_api_key = '${v}'`],
    xml: [password(), (v) => `<server><password>${v}</password></server>`],
    attribute: [plain(), (v) => `<add key="ApiKey" value="${v}" />`],
    php: [password(), (v) => `define('DB_PASSWORD', '${v}');`],
    connection: [plain(), (v) => `Server=db;User Id=sa;Password=${v};Encrypt=true`],
    netrc: [password(), (v) => `machine h.test login ada password ${v}`],
    npmrc: [r(36, HEX), (v) => `//registry.test/:_authToken=${v}`],
    dockerAuth: [base64(`ada:${plain()}`), (v) => `"auth": "${v}"`],
    flag: [plain(), (v) => `deploy --password ${v} --verbose`],
    curlUser: [password(), (v) => `curl -u ada:${v} h.test`],
    mysql: [password(), (v) => `mysql -u root -p${v} shop`],
    sql: [password(), (v) => `CREATE USER ada IDENTIFIED BY '${v}';`],
    chinese: [password(), (v) => `数据库密码：${v}，请勿外传`],
    chineseKey: [r(24), (v) => `密钥是 ${v}`],
  };
  const key = [...Array.from({ length: 20 }, () => r(1) + r(63, `${ALNUM}+/`)), `${r(18)}==`];
  const pem = ['-----BEGIN RSA PRIVATE KEY-----', ...key, '-----END RSA PRIVATE KEY-----'];
  return [
    ...Object.entries(formats).map(([kind, v]) => ({ kind, text: settings[Math.floor(next() * 4)](v), secrets: [v] })),
    ...Object.entries(places).map(([kind, [v, write]]) => ({ kind, text: write(v), secrets: [v] })),
    { kind: 'pem', text: pem.join('\n'), secrets: key },
    { kind: 'pemInJson', text: JSON.stringify({ k: pem.join('\n') }), secrets: key },
  ];
}

/** The kinds of which a secret, or its last ten characters, is in the text. */
export const leaked = (planted, text) =>
  planted.filter(({ secrets }) => secrets.some((secret) => text.includes(secret.slice(-10)))).map(({ kind }) => kind);
