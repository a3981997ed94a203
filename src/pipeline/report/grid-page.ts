// A grid in the page. Every row is in the document, so that the browser's search finds it.
import { type Html, html } from '../../system/html.ts';
import { formatNumber } from '../../system/text.ts';
import { type Categories, categoriesOf, type Grid } from './grids.ts';

/** The browser lays out a block of rows only when it comes into view, or a search finds something in it. */
const BLOCK_ROWS = 100;
const WIDTH_SAMPLE_ROWS = 200;
/** In the widths of a digit. */
const COLUMN_WIDTH = { least: 5, most: 24, padding: 4 };

/** Hides the rows that lack the typed text, or a category that is pressed. */
export const FILTER_SCRIPT = `
function filter(grid){
const text=grid.querySelector('input').value.trim().toLowerCase(),pressed=[...grid.querySelectorAll('[aria-pressed=true]')];
let shown=0;
for(const block of grid.querySelectorAll('tbody')){const before=shown;
for(const row of block.children){const cells=[...row.children].map(cell=>cell.textContent);
row.hidden=!(cells.join(' ').toLowerCase().includes(text)&&pressed.every(({dataset,firstChild})=>cells[dataset.column]===firstChild.textContent));
if(!row.hidden)shown++}
block.hidden=shown===before;block.style.setProperty('--rows',shown-before)}
grid.querySelector('output').value=text||pressed.length?shown.toLocaleString('en')+' shown':''}
document.documentElement.className='scripted';
addEventListener('input',({target})=>filter(target.closest('.grid')));
addEventListener('click',({target})=>{const button=target.closest('.grid button');if(!button)return;
for(const other of button.parentNode.querySelectorAll('button'))other.setAttribute('aria-pressed',other===button&&other.getAttribute('aria-pressed')==='false');
filter(button.closest('.grid'))});`;

/** Blocks of rows are laid out apart from each other, so the widths can't be left to the browser. */
function widthsOf({ columns, rows }: Grid): string {
  const sample = [...rows.slice(0, WIDTH_SAMPLE_ROWS), ...rows.slice(-1)];
  // A Chinese character has three bytes, and is two digits wide.
  const widthOf = (text = ''): number => (text.length + Buffer.byteLength(text)) / 2;
  const widths = columns.map(({ name }, column) => {
    const widest = Math.max(widthOf(name), ...sample.map(({ cells }) => widthOf(cells[column]?.slice(0, 100))));
    const least = Math.ceil(Math.min(widest, COLUMN_WIDTH.most)) + COLUMN_WIDTH.padding;
    return { least, share: Math.ceil(Math.max(COLUMN_WIDTH.least, widest)) };
  });
  const total = widths.reduce((sum, { least }) => sum + least, 0);
  return `--columns:${widths.map(({ least, share }) => `minmax(${least}ch,${share}fr)`).join(' ')};--width:${total}ch`;
}

function categoryButtons({ column, name, counts }: Categories): Html {
  const buttons = counts.map(
    ([value, rows]) =>
      html`<button type="button" aria-pressed="false" data-column="${column}"><span>${value}</span> <b>${formatNumber(rows)}</b></button>`,
  );
  return html`<div class="categories"><span class="quiet">${name}</span>${buttons}</div>`;
}

/** On a phone the cells flow, with no headings above them, so an answer's cell carries its name. */
const cellOf = (text: string, column: Grid['columns'][number] | undefined): Html =>
  html`<td${column?.kind === 'answer' && html` data-name="${column.name}"`}>${text}</td>`;

function rowOf({ cells, failed, notes = [] }: Grid['rows'][number], { columns }: Grid): Html {
  const note = notes.map(({ title, text }) => html`<td class="note"><b>${title}</b> ${text}</td>`);
  return html`<tr${failed && html` class="failed"`}>${cells.map((cell, at) => cellOf(cell, columns[at]))}${note}</tr>`;
}

export function gridCard(grid: Grid, heading: Html): Html {
  const { columns, rows } = grid;
  const blocks = Array.from({ length: Math.ceil(rows.length / BLOCK_ROWS) }, (_, index) => {
    const own = rows.slice(index * BLOCK_ROWS, (index + 1) * BLOCK_ROWS);
    return html`<tbody style="--rows:${own.length}">${own.map((row) => rowOf(row, grid))}</tbody>\n`;
  });
  const controls = html`<div class="controls">${categoriesOf(grid).map(categoryButtons)}
<div class="filter"><input type="search" placeholder="Filter the rows" aria-label="Filter the rows"><output class="quiet"></output></div></div>`;
  return html`<section class="card step grid"><header>${heading}</header>${rows.length > 1 && controls}
<div class="cells" tabindex="0"><table style="${widthsOf(grid)}"><thead><tr>${columns.map(({ name, kind }) => html`<th class="${kind}">${name}</th>`)}</tr></thead>${blocks}</table></div></section>`;
}
