import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { findProgram } from '../../src/shell/environment.ts';
import { scratch } from './home.ts';
import { serve } from './server.ts';

export const chromium = findProgram('chromium');

/** The page as the browser holds it once it has loaded. No name resolves, so only loopback can be reached. */
export async function inBrowser(url) {
  const flags = ['--headless', '--no-sandbox', '--disable-gpu', '--no-proxy-server', '--disable-background-networking'];
  const offline = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1';
  const args = [...flags, offline, `--user-data-dir=${scratch()}`, '--virtual-time-budget=2000', '--dump-dom', url];
  return (await promisify(execFile)(chromium, args, { maxBuffer: 1e8 })).stdout;
}

/** The page with a script at its end, which its policy lets run. */
export function withScript(page, script) {
  const allowed = `script-src 'sha256-${hash('sha256', script, 'base64')}'`;
  const opened = page.includes('script-src')
    ? page.replace('script-src', allowed)
    : page.replace('style-src', `${allowed}; style-src`);
  return `${opened}<script>${script}</script>`;
}

/** What a function returns when it runs in the page. */
export async function evaluate(page, action) {
  const script = `document.documentElement.dataset.result=encodeURIComponent(JSON.stringify((${action})()))`;
  const site = await serve((_, response) =>
    response.setHeader('content-type', 'text/html').end(withScript(page, script)),
  );
  return JSON.parse(decodeURIComponent(/data-result="([^"]*)"/.exec(await inBrowser(site.url))[1]));
}

/** Runs in a page: the lowest contrast ratio of any text there, as WCAG defines it. */
function lowestContrast() {
  const canvas = document.createElement('canvas').getContext('2d', { willReadFrequently: true });
  function luminance(layers) {
    for (const colour of ['#fff', ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  }
  const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  const ratios = [...document.querySelectorAll('body :not(script,title)')].filter(hasText).map((node) => {
    const box = node.closest('g')?.querySelector('rect');
    const layers = [...behind(node), ...(box ? [getComputedStyle(box).fill] : [])];
    const ratio = luminance([getComputedStyle(node)[node.closest('svg') ? 'fill' : 'color']]) / luminance(layers);
    return Math.max(ratio, 1 / ratio);
  });
  return Math.min(...ratios);
}

/** The lowest contrast in the page, in light mode or dark. */
export async function contrastOf(page) {
  const dark = page.replace('@media(prefers-color-scheme:dark)', '@media all');
  return Math.min(await evaluate(page, lowestContrast), await evaluate(dark, lowestContrast));
}
