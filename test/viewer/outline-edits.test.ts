import { expect, test } from "vitest";
import { labelsInWindow } from "../../modules/data/mask.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { deleteCells, drawCell, mergeCells, splitCells } from "../../viewer/page/outline-edits.ts";
import { extractCrop, insertCrop } from "../../viewer/server/edits/training-editor.ts";

/** Parses rows of letters, in which "." is background. */
function parseOutlines(...rows) {
  const labels = Uint32Array.from(rows.join(""), (letter) => (letter === "." ? 0 : letter.charCodeAt(0)));
  return { window: { x: 0, y: 0, width: rows[0].length, height: rows.length }, labels };
}

/** Formats labels as rows of letters in order of first appearance, so that the result is independent of the numbering. */
function formatLabels(labels, width) {
  const order = [...new Set(labels)].filter(Boolean);
  return Array.from(labels, (label) => (label ? "abcdefgh"[order.indexOf(label)] : "."))
    .join("")
    .match(new RegExp(`.{${width}}`, "g"));
}

const applyEdit = (edit, outlines, ...path) => formatLabels(edit(outlines, path), outlines.window.width);

test("merging removes the background border between the cells, and no other background", () => {
  const outlines = parseOutlines("aa.bb.cc", "aa.bb.cc", "........");
  expect(applyEdit(mergeCells, outlines, [0.5, 0.5], [3.5, 0.5])).toEqual(["aaaaa.bb", "aaaaa.bb", "........"]);
  expect(
    mergeCells(outlines, [
      [0.5, 0.5],
      [1.5, 0.5],
    ]),
  ).toBeUndefined();
});

test("splitting keeps every pixel, and requires a stroke across the whole cell", () => {
  const outlines = parseOutlines("aaaaab", "aaaaab", "aaaaab");
  expect(applyEdit(splitCells, outlines, [2.5, -1], [2.5, 4])).toEqual(["aaabbc", "aaabbc", "aaabbc"]);
  expect(
    splitCells(outlines, [
      [2.5, -1],
      [2.5, 1.2],
    ]),
  ).toBeUndefined();
});

test("a drawn cell replaces a cell that it mostly covers, and trims any other", () => {
  const outlines = parseOutlines("aaabbbb.", "aaabbbb.");
  expect(applyEdit(drawCell, outlines, [1, 0], [4, 0], [4, 2], [1, 2])).toEqual([".aaabbb.", ".aaabbb."]);
  expect(applyEdit(deleteCells, outlines, [4.5, 0.5])).toEqual(["aaa.....", "aaa....."]);
});

test("a second crop adds to the training mask, and a reopened crop keeps its deletions", () => {
  const mask = maskFromLabels(parseOutlines("aabbccddeeff").labels, 12);
  const formatMask = (saved) => formatLabels(labelsInWindow(saved, { x: 0, y: 0, width: 12, height: 1 }), 12)[0];
  const selectColumns = (x, width) => ({ x, y: 0, width, height: 1 });
  const first = extractCrop(mask, undefined, selectColumns(0, 5));
  expect(first.window).toEqual(selectColumns(0, 6));
  const saved = insertCrop(undefined, { ...first, labels: first.labels.with(2, 0).with(3, 0) });
  expect(formatMask(insertCrop(saved, extractCrop(mask, saved, selectColumns(10, 2))))).toBe("aa..bb....cc");
  expect(formatMask(insertCrop(saved, extractCrop(mask, saved, selectColumns(0, 8))))).toBe("aa..bbcc....");
});
