import type { Document, DocumentBlock, TableCell, VerdictCard } from "../../data/document.ts";
import { escapeXml, renderSvgDocument } from "./svg.ts";

const STYLE = `
body { margin: 0 auto; padding: 2rem 1rem 4rem; max-width: 54rem; color: #1c2430; background: #fff;
  font: 1rem/1.55 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 1.8rem; line-height: 1.25; }
h2 { margin-top: 2.6rem; padding-bottom: .2rem; border-bottom: 1px solid #d5dbe3; font-size: 1.3rem; }
header p, nav, figcaption, .note { color: #4a5565; font-size: .9rem; }
nav a { margin-right: 1rem; color: #2b5c94; white-space: nowrap; }
.note { padding: .5rem .8rem; border-left: 3px solid #ccbb44; background: #fbf9ec; }
li { margin: .45rem 0; }
figure { margin: 2.2rem 0 1rem; break-inside: avoid; }
figure > svg { display: block; width: 100%; height: auto; }
figcaption { margin: .5rem 0; }
figcaption b { color: #1c2430; }
.table { overflow-x: auto; }
table { margin: .8rem 0; border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem 1.2rem .3rem 0; border-bottom: 1px solid #e3e7ed; text-align: left; vertical-align: top; }
.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(12rem, 1fr)); gap: 1rem; }
.gallery figure { margin: 0; }
.gallery figcaption { margin: 0; font-size: .8rem; line-height: 1.3; }
h3 { margin: 2.2rem 0 .3rem; font-size: 1.05rem; }
.verdict { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: .9rem; align-items: start; padding: .6rem 0;
  border-bottom: 1px solid #e3e7ed; }
td a { color: inherit; text-decoration-color: #9db3cc; }
td strong { display: block; min-width: 6rem; white-space: nowrap; }
.verdict strong, td strong { padding: .15rem; border-radius: .3rem; text-align: center; background: #e3e7ed; }
.verdict p { margin: 0 0 .25rem; font-size: .9rem; }
.good strong { color: #fff; background: #1d6b3a; }
.warning strong { background: #f6c344; }
.bad strong { color: #fff; background: #a82a2a; }
summary { cursor: pointer; color: #2b5c94; }`;

// The page uses no scripts or external resources, so the policy forbids both.
const CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

const renderElement = (name: string, text: string) => `<${name}>${escapeXml(text)}</${name}>`;
const toAnchorId = (heading: string) => heading.toLowerCase().replace(/[^a-z0-9]+/g, "-");

function renderFigure(svg: string, title: string, caption = ""): string {
  return `<figure>${svg}<figcaption>${renderElement("b", title)} ${escapeXml(caption)}</figcaption></figure>`;
}

function renderCard({ tone, label, title, text, answers = [] }: VerdictCard): string {
  const paragraphs = answers.map((answer) => `<p>${renderElement("b", answer.label)} ${escapeXml(answer.text)}</p>`);
  return `<div class="verdict ${tone}">${renderElement("strong", label)}<div>${renderElement("b", title)}${renderElement("p", text)}${paragraphs.join("")}</div></div>`;
}

function renderCell(name: string, cell: TableCell): string {
  if (typeof cell === "string") return renderElement(name, cell);
  const { text, tone, anchor } = cell;
  const content = anchor ? `<a href="#${escapeXml(anchor)}">${escapeXml(text)}</a>` : escapeXml(text);
  return tone ? `<${name} class="${tone}"><strong>${content}</strong></${name}>` : `<${name}>${content}</${name}>`;
}

function renderBlock(block: DocumentBlock): string {
  switch (block.kind) {
    case "heading":
      return `<h2 id="${toAnchorId(block.text)}">${escapeXml(block.text)}</h2>`;
    case "subheading":
      return `<h3${block.anchor ? ` id="${escapeXml(block.anchor)}"` : ""}>${escapeXml(block.text)}</h3>`;
    case "verdicts":
      return block.items.map(renderCard).join("\n");
    case "paragraph":
      return renderElement("p", block.text);
    case "note":
      return `<p class="note">${escapeXml(block.text)}</p>`;
    case "list":
      return `<ul>${block.items.map((item) => renderElement("li", item)).join("\n")}</ul>`;
    case "table": {
      const renderRow = (name: string, cells: readonly TableCell[]) =>
        `<tr>${cells.map((cell) => renderCell(name, cell)).join("")}</tr>`;
      return `<div class="table"><table>${renderRow("th", block.header)}\n${block.rows.map((cells) => renderRow("td", cells)).join("\n")}</table></div>`;
    }
    case "figure":
      return renderFigure(block.svg, block.title, block.caption);
    case "gallery":
      return `<div class="gallery">${block.items.map(({ title, caption, picture }) => renderFigure(renderSvgDocument(picture, title), title, caption)).join("\n")}</div>`;
    case "details":
      return `<details>${renderElement("summary", block.summary)}${block.blocks.map(renderBlock).join("\n")}</details>`;
  }
}

/** Renders a document as one self-contained HTML page. */
export function renderDocumentHtml({ title, subtitle, blocks }: Document): string {
  const links = blocks.flatMap((block) =>
    block.kind === "heading" ? `<a href="#${toAnchorId(block.text)}">${escapeXml(block.text)}</a>` : [],
  );
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${CONTENT_SECURITY_POLICY}">
<link rel="icon" href="data:,">
${renderElement("title", title)}
<style>${STYLE}</style>
</head>
<body>
<header>${renderElement("h1", title)}${renderElement("p", subtitle)}<nav>${links.join(" ")}</nav></header>
<main>
${blocks.map(renderBlock).join("\n")}
</main>
</body>
</html>
`;
}
