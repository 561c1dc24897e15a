import { describe, expect, it } from "vitest";
import { matchPanel } from "../../../modules/data/panel-match.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { buildImcText, buildMcd } from "./build-fixtures.ts";
import { readPlane, saveTempFile } from "./tiff/build-tiff.ts";

const HEADER = { width: 3, height: 2, channels: ["CD3", "Ir191"], metals: ["Er170", "Ir191"] };
const SECOND_PLANE = [100, 101, 102, 110, 111, 112];

describe(".mcd files", () => {
  const liver = { name: "liver 2", width: 3, height: 2 };
  const path = saveTempFile(
    buildMcd([
      { name: "2", width: 1, height: 1, isEndInclusive: true },
      liver,
      { name: "stopped", width: 3, height: 3, pixels: 7 },
      { name: "planned", width: 3, height: 3, pixels: 0 },
    ]),
    "slide.mcd",
  );

  it.each(["liver 2", "acquisition=liver 2", "id=2"])("reads the acquisition #%s by window", (fragment) => {
    const image = openImage(`${path}#${fragment}`);
    expect(image).toMatchObject({ ...HEADER, pixelSize: 2, path: `${path}#${fragment}` });
    expect(readPlane(image, 1)).toEqual(SECOND_PLANE);
    expect(Array.from(image.read(0, { x: 1, y: 1, width: 2, height: 1 }))).toEqual([11, 12]);
  });

  it("needs no fragment for a single acquisition, and does not treat a numeric description as an id", () => {
    expect(openImage(saveTempFile(buildMcd([liver])))).toMatchObject(HEADER);
    expect(openImage(`${path}#2`).width).toBe(1);
  });

  it.each([
    ["", /slide\.mcd contains 3 acquisitions.*#2 \(#id=1\), #liver 2 \(#id=2\), #stopped \(#id=3\)\.$/],
    ["#planned", /no such acquisition/],
    ["#stopped", /"stopped" is not a whole rectangle/],
    ["#id=2&z=1", /no setting "z"/],
  ])("rejects slide.mcd%s", (fragment, message) => {
    expect(() => openImage(path + fragment)).toThrow(message);
  });

  it("detects truncation, and pixels with unexpected coordinates", () => {
    const bytes = buildMcd([liver]);
    expect(() => openImage(saveTempFile(bytes.subarray(0, -100)))).toThrow(/truncated/);
    bytes.writeFloatLE(2, 17);
    expect(() => readPlane(openImage(saveTempFile(bytes)), 0)).toThrow(/another pixel in place of x 0, y 0/);
  });

  it("matches a panel by metal, regardless of the marker name", () => {
    const rows = [
      { channel: "Ir191", name: "DNA", role: "nuclear" },
      { channel: "Er170", name: "T cells", role: "marker" },
    ] as const;
    expect(matchPanel(openImage(`${path}#id=2`), { rows }).map(({ index }) => index)).toEqual([1, 0]);
  });
});

describe("IMC text files", () => {
  const text = buildImcText(3, 2);

  it.each([
    ["as the instrument saves it", text],
    ["with a BOM and blank lines", `\ufeff${text}\r\n\r\n`],
    ["with Unix line ends and no last one", text.replaceAll("\r", "").trim()],
    ["with semicolons and decimal commas", text.replaceAll("\t", ";").replaceAll(".", ",")],
  ])("reads a file %s", (_, contents) => {
    const image = openImage(saveTempFile(contents, "roi.txt"));
    expect(image).toMatchObject(HEADER);
    expect([readPlane(image, 0)[4], readPlane(image, 1)]).toEqual([11, SECOND_PLANE]);
  });

  it.each([
    [text.slice(0, text.lastIndexOf("1\t2\t1\t")), /roi\.txt is truncated/],
    [text.slice(0, -8), /roi\.txt is truncated/],
    [text.replace(/.*\t111\r\n/, ""), /roi\.txt:6 {2}the pixel at x 1, y 1 should be here/],
    [text.replace("\t110", "\tn.d."), /roi\.txt:5 {2}column "\(Ir191Di\)" has "n\.d\."/],
    [text.replace("\tZ\t", "\tW\t"), /should have the columns/],
    [text.replace("(Er170Di)", ""), /has the column "CD3", and a channel is a label and a metal/],
  ])("rejects an invalid file (%#)", (contents, message) => {
    expect(() => readPlane(openImage(saveTempFile(contents, "roi.txt")), 0)).toThrow(message);
  });
});
