export const STYLE = `
:root{color-scheme:light dark;--page:#f6f5f1;--card:#fff;--sunk:#f4f3ee;--line:#e3e1d9;--ink:#1d2126;--quiet:#5c636d;
--link:#0f6a8b;--done:#146b44;--cached:#2b5f9f;--failed:#b02a23;--paused:#865000;--idle:#5c636d}
@media(prefers-color-scheme:dark){:root{--page:#111418;--card:#191d23;--sunk:#13161b;--line:#2b313a;--ink:#e6e8eb;
--quiet:#98a1ad;--link:#6cc4e6;--done:#4cc38a;--cached:#79aaf0;--failed:#ff7b72;--paused:#e8b04b;--idle:#a3abb6}}
*{box-sizing:border-box}
body{--tone:var(--idle);margin:0;background:var(--page);color:var(--ink);overflow-wrap:anywhere;
font:15px/1.55 Inter,system-ui,-apple-system,"Segoe UI","PingFang SC","Noto Sans CJK SC",sans-serif}
.done{--tone:var(--done)}.cached,.kept{--tone:var(--cached)}.failed{--tone:var(--failed)}
.paused,.refused,.unfinished,.interrupted{--tone:var(--paused)}.skipped,.blocked,.cancelled,.not{--tone:var(--idle)}
main{max-width:1080px;margin:auto;padding:44px 24px 64px}
a{color:var(--link);text-decoration:none}a:hover{text-decoration:underline}
h1{display:flex;flex-wrap:wrap;align-items:center;gap:14px;margin:2px 0 4px;font-size:32px;letter-spacing:-.02em}
main>h2,.label{font-size:12px;font-weight:600;letter-spacing:.07em;text-transform:uppercase;color:var(--quiet)}
main>h2{margin:36px 0 10px}.quiet{color:var(--quiet);font-size:13px;font-weight:400}
.card{background:var(--card);border:1px solid var(--line);border-radius:12px}
.pad{padding:16px 18px}.scroll{overflow-x:auto}
.pill{flex:none;padding:2px 10px;border-radius:99px;font-size:12px;font-weight:600;letter-spacing:0;color:var(--tone);
background:color-mix(in srgb,var(--tone) 12%,var(--card))}h1 .pill{font-size:14px;padding:3px 13px}
.figures{display:grid;grid-template-columns:repeat(4,1fr);gap:12px;margin-top:24px}
.figures b{display:block;font-size:25px;font-weight:650;letter-spacing:-.02em}
.rows>div{display:grid;grid-template-columns:220px minmax(0,1fr);gap:2px 20px;padding:13px 18px}
.rows>div+div{border-top:1px solid var(--line)}.rows p{margin:0;white-space:pre-line}.rows .quiet{display:block}
.rows>p{padding:8px 18px}.scroll{margin-bottom:12px}
.problem{margin-bottom:10px;border-left:4px solid var(--tone)}.problem h3{margin:0;font-size:16px}
.problem p{margin:6px 0;white-space:pre-line}.problem>.quiet{margin:8px 0 3px}
.evidence{max-height:15em;overflow:auto}.command{font-weight:600;user-select:all}
.controls{display:grid;gap:8px;padding:0 18px 12px}.categories,.filter{display:flex;flex-wrap:wrap;align-items:center;gap:6px}
.categories>.quiet{margin-right:4px}html:not(.scripted) .filter{display:none}
button,input{font:inherit;font-size:13px;color:var(--ink);background:var(--sunk);border:1px solid var(--line);border-radius:8px;padding:3px 10px}
button{cursor:pointer}button[aria-pressed=true]{background:var(--link);border-color:var(--link);color:var(--card)}
input{flex:0 1 320px;padding:6px 10px;font-size:16px;border-color:var(--idle)}::placeholder{color:var(--quiet);opacity:1}
.cells{max-height:75vh;overflow:auto;border-top:1px solid var(--line);font-size:13.5px;scroll-padding-top:40px}
.cells :is(table,thead,tbody){display:block}.cells thead{position:sticky;top:0;z-index:1;background:var(--sunk)}
.cells table{min-width:var(--width)}.cells tbody{content-visibility:auto;contain-intrinsic-height:calc(var(--rows)*34px)}
.cells tr{display:grid;grid-template-columns:var(--columns)}.cells [hidden]{display:none}
.cells :is(td,th){padding:6px 10px;overflow-wrap:anywhere}.cells td{white-space:pre-wrap;max-height:16em;overflow:auto}
.cells th.answer{color:var(--link)}.cells .failed{background:color-mix(in srgb,var(--failed) 8%,var(--card))}
.cells .note{grid-column:1/-1;max-width:90vw;padding-top:0;border:0}.note b{color:var(--failed)}
.compared td:first-child,.compared tr:nth-child(2){font-weight:650}.compared :is(td,th){padding-block:5px}
.loop text{text-anchor:middle;font-size:12px;fill:var(--quiet)}.loop .outcome{fill:var(--tone);font-weight:600}
.loop .edge{stroke:var(--tone);stroke-dasharray:5 3}
.graph{display:block;width:100%;margin:auto}.graph a:hover{text-decoration:none}
.graph rect{fill:color-mix(in srgb,var(--tone) 7%,var(--card));stroke:color-mix(in srgb,var(--tone) 50%,var(--line))}
.graph circle{fill:var(--tone)}.graph .name{fill:var(--ink);font-size:14px;font-weight:600}
.graph .caption{fill:var(--quiet);font-size:12px}.edge{fill:none;stroke:var(--idle);stroke-width:1.3}marker{fill:var(--idle)}
.timeline{display:grid;grid-template-columns:minmax(60px,max-content) minmax(40%,1fr) max-content;gap:7px 16px;align-items:center;font-size:13px}
.timeline a{color:var(--ink);white-space:nowrap;overflow:hidden;text-overflow:ellipsis}.timeline .inner{padding-left:14px}
.timeline span{color:var(--quiet);text-align:right;font-variant-numeric:tabular-nums}
.track{position:relative;height:20px;border-radius:4px;background:var(--sunk);overflow:hidden}
.track i{position:absolute;min-width:4px;margin-left:-1px;border-radius:3px;background:var(--tone);box-shadow:0 0 0 .5px var(--card)}
.track.steps i{opacity:.35}
table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums;overflow-wrap:normal}
th,td{padding:9px 18px;text-align:left}td{border-top:1px solid var(--line)}th{font-size:12px;color:var(--quiet)}
.usage{white-space:nowrap}.usage :is(td,th):nth-child(n+3){text-align:right}.usage tr:last-child td{font-weight:650}
.step{margin-bottom:12px;overflow:hidden}.step>header,.problem>header,summary{display:flex;flex-wrap:wrap;align-items:center;gap:4px 10px}
.step>header{padding:13px 18px}.step h3{margin:0;font-size:16px}.end{margin-left:auto}
.step details{border-top:1px solid var(--line)}summary{padding:9px 18px;cursor:pointer;font-size:14px}
summary:hover{background:var(--sunk)}summary::-webkit-details-marker{display:none}
summary::before{content:"›";width:8px;color:var(--quiet);transition:rotate .15s}[open]>summary::before{rotate:90deg}
.page>details{margin-left:18px}.body{padding:2px 18px 16px 36px}.body .label{margin:14px 0 6px}
pre,code,figcaption{font:12.5px/1.55 ui-monospace,SFMono-Regular,Menlo,Consolas,"DejaVu Sans Mono",monospace}
pre{margin:0;padding:12px 14px;background:var(--sunk);border-radius:8px;white-space:pre-wrap}
.input{max-height:260px;overflow:auto}code{padding:1px 5px;border-radius:5px;background:var(--sunk)}
figure{margin:12px 0;background:var(--sunk);border:1px solid var(--line);border-radius:8px}
figcaption{padding:5px 14px;border-bottom:1px solid var(--line);color:var(--quiet)}
.output{overflow-x:auto}.output>:first-child{margin-top:0}.output>:last-child{margin-bottom:0}
.output :is(h1,h2,h3,h4){display:block;margin:18px 0 6px;font-size:16px;letter-spacing:0}.output h1{font-size:19px}
.output blockquote{margin:12px 0;padding-left:14px;border-left:3px solid var(--line);color:var(--quiet)}
footer{margin-top:36px;text-align:center}
@media(max-width:680px){main{padding:24px 14px 40px}h1{font-size:26px}.figures{grid-template-columns:1fr 1fr;gap:10px}
.figures b{font-size:21px}.rows>div{grid-template-columns:minmax(0,1fr)}.body{padding-left:18px}th,td{padding:8px 12px}
.timeline{gap:7px 10px}main>h2{margin-top:22px}.problem{padding:12px}.evidence{max-height:9em}.compared{font-size:13px}
.compared :is(td,th){padding-inline:8px}.cells table{min-width:0}.cells thead,.cells td:empty{display:none}
.cells tr{display:flex;flex-wrap:wrap;gap:1px 12px;padding:8px 12px;border-top:1px solid var(--line)}
.cells td{padding:0;border:0}.cells td:first-child{color:var(--quiet)}.cells .note{width:100%}
.cells [data-name]::before{content:attr(data-name) ": ";color:var(--link);font-weight:600}}`;
