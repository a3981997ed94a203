// The thread that turns one page into Markdown. It is bundled as a file of its own.
import { parentPort, workerData } from 'node:worker_threads';
import { toMarkdown } from './markdown.ts';

export interface Page {
  html: string;
  url: string;
}

const { html, url }: Page = workerData;
parentPort?.postMessage(toMarkdown(html, new URL(url)));
