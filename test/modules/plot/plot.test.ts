import { describe, expect, test } from "vitest";
import { InputError } from "../../../engine/module/index.ts";
import { tableRecords } from "../../../modules/data/table.ts";
import type { PanelSettings } from "../../../modules/plot/settings.ts";
import { computePanelData, drawSinglePanel, drawTestFigure, extractTextLines } from "./draw.ts";

const scores = [70, 80, 100].flatMap((f1) => ["raw", "zscore"].map((values) => ({ f1, values, score: f1 / 100 })));
const pointsPanel = { kind: "points", x: "f1", y: "score" } as const;

function createPanelsOfEveryKind(x: string, y: string, color: string): PanelSettings[] {
  return [
    ...(["lines", "points", "bars", "boxes", "scatter"] as const).map((kind) => ({ kind, x, y, color })),
    ...(["density", "histogram"] as const).map((kind) => ({ kind, x, color, facet: color })),
    { kind: "heatmap", x: color, y: x, color: y, print_from: 0 },
  ];
}

describe("filters", () => {
  test("nearest selects the closest number or the first existing choice, which the title and caption show", async () => {
    const filter = { f1: { nearest: 88 }, values: { nearest: ["log1p", "zscore"] } };
    const figure = await drawSinglePanel(scores, {
      ...pointsPanel,
      filter,
      title: "Level {f1}",
      caption: "On {values}.",
    });
    expect(tableRecords(figure.data)).toMatchObject([{ f1: 80, values: "zscore", n: 1 }]);
    expect(extractTextLines(figure)).toContain("Level 80; values: zscore");
    expect(figure.caption).toBe("On zscore.");
  });

  test("lists and ranges select the matching rows", async () => {
    const rows = await computePanelData(scores, {
      ...pointsPanel,
      filter: { f1: { from: 80 }, values: ["raw", "zscore"] },
    });
    expect(rows.map(({ f1, n }) => [f1, n])).toEqual([
      [80, 2],
      [100, 2],
    ]);
  });

  test("rows with a missing value are omitted, and counted in the caption", async () => {
    const figure = await drawSinglePanel([...scores, { f1: 70, values: "raw", score: Number.NaN }], pointsPanel);
    expect(tableRecords(figure.data)[0]).toMatchObject({ f1: 70, n: 2, median: 0.7 });
    expect(figure.caption).toBe("Rows left out for a missing value: 1.");
  });
});

describe("figures", () => {
  test("null and duplicate panels are omitted, and letters, captions and data are renumbered", async () => {
    const panels: PanelSettings[] = [
      { kind: "picture", caption: "Null picture." },
      { ...pointsPanel, table: "absent", caption: "Null table." },
      { ...pointsPanel, filter: { values: { nearest: "raw" } }, caption: "First." },
      { ...pointsPanel, filter: { values: { nearest: "log1p" } }, caption: "Repeat." },
      { ...pointsPanel, kind: "boxes", below: 2, caption: "Last." },
    ];
    const figure = await drawTestFigure({ scores }, { panels, caption: "Scores.", skip_missing: true });
    expect(figure.caption).toBe("Scores. (A) First. (B) Last.");
    expect(extractTextLines(figure).filter((text) => /^[A-Z]$/.test(text))).toEqual(["A", "B"]);
    expect(tableRecords(figure.data).map(({ panel }) => panel)).toEqual([..."AAABBB"]);
  });

  test("panels share one legend, and no value is assigned a color reserved for another", async () => {
    const panel = { kind: "points", x: "values", y: "score", color: "f1" } as const;
    const colors = { f1: { 80: "#4477AA", 90: "#EE6677" } };
    const figure = await drawTestFigure(
      { scores },
      { colors, panels: [panel, { ...panel, filter: { f1: [80, 100] } }] },
    );
    const swatches = Array.from(figure.svg.matchAll(/rx="1" fill="(#\w+)"/g), ([, color]) => color);
    expect(swatches).toEqual(["#228833", "#4477AA", "#CCBB44"]);
  });

  test("ids are unique within a figure and between figures, and deterministic", async () => {
    const picture = { width: 9, height: 9, svg: '<clipPath id="a"/><g clip-path="url(#a)"/>' };
    const collectIds = async (yMax: number) => {
      const clippedPanel: PanelSettings = { ...pointsPanel, facet: "values", y_axis: { limits: [0, yMax] } };
      const panels: PanelSettings[] = [clippedPanel, { kind: "picture" }, { kind: "picture" }];
      const { svg } = await drawTestFigure({ scores }, { panels }, { picture });
      const [defined, used] = [/ id="([^"]+)"/g, /url\(#([^)]+)\)/g].map((id) =>
        Array.from(svg.matchAll(id), (match) => match[1]),
      );
      expect(defined).toEqual(expect.arrayContaining(used));
      return defined;
    };
    const [first, second] = [await collectIds(1), await collectIds(2)];
    expect(first.length).toBeGreaterThanOrEqual(4);
    expect(new Set([...first, ...second]).size).toBe(2 * first.length);
    expect(await collectIds(1)).toEqual(first);
  });

  test.each([0, 3, -1e-9])("every kind draws a single row whose value is %d", async (value) => {
    const { svg } = await drawTestFigure(
      { one: [{ x: value, y: value, c: "a" }] },
      { panels: createPanelsOfEveryKind("x", "y", "c") },
    );
    expect(svg).not.toMatch(/NaN|Infinity|undefined/);
  });

  test("names and values are escaped as text", async () => {
    const [x, y, color] = ["a.b[0]", `"it's" \\ {x}`, "constructor"];
    const values = ["<script>", "__proto__", "a&b", 'id="1.2345"', "\u0000bell\u0007"];
    const rows = values.map((value, index) => ({ [x]: index, [y]: index, [color]: value }));
    const figure = await drawTestFigure(
      { rows },
      { title: "</svg>", columns: 1, panels: createPanelsOfEveryKind(x, y, color) },
    );
    expect(extractTextLines(figure)).toEqual(expect.arrayContaining([x, y, color, ...values.slice(0, 4), "bell"]));
    expect(figure.svg).not.toMatch(/<script|<\/svg>.|[^\P{Cc}\n]/u);
  });

  test("statistics never overwrite a column of the same name", async () => {
    const rows = await computePanelData([{ panel: "x", median: 7, v: 2 }], {
      kind: "points",
      x: "median",
      y: "v",
      color: "panel",
    });
    expect(rows).toMatchObject([{ panel_: "A", panel: "x", median: 7, median_: 2 }]);
  });
});

test.each<[Partial<PanelSettings>, string]>([
  [{ y: "scoer" }, 'Panel 1: The table has no column "scoer". Did you mean "score"?'],
  [{ table: "tabel" }, 'There is no table "tabel". Did you mean "table"?'],
  [{ filter: { values: "rwa" } }, 'No row has "rwa" in column "values". Did you mean "raw"?'],
  [{ filter: { f1: { to: 1 } } }, "No row passes the filter"],
  [{ filter: { f1: { nearest: 90, to: 95 } } }, "not both"],
  [{ y: "values" }, 'Column "values" contains text'],
  [{ y: undefined }, 'needs a column for "y"'],
  [{ bins: 3 }, '"bins" does not apply to kind "points". It is for: histogram.'],
  [{ y_axis: { limits: [1, 0] } }, "must ascend"],
  [{ y_axis: { scale: "log", include: [0] } }, "cannot be logarithmic"],
  [{ x_axis: { limits: [0, 1] } }, "has categories"],
  [{ below: 1 }, "an earlier panel"],
])("%j is rejected", async (overrides, message) => {
  const drawing = drawSinglePanel(scores, { ...pointsPanel, ...overrides });
  await expect(drawing).rejects.toThrow(InputError);
  await expect(drawing).rejects.toThrow(message);
});

test("a column with too many values for colors is rejected", async () => {
  const rows = Array.from({ length: 61 }, (_, cell) => ({ cell, f1: 1, score: 1 }));
  await expect(drawSinglePanel(rows, { ...pointsPanel, color: "cell" })).rejects.toThrow(
    "61 distinct values, but the maximum is 60",
  );
});
