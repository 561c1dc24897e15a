import { expect, test } from "vitest";
import { claims } from "../../../modules/ports/claims.type.ts";
import { writeTempFile } from "../../support/tables.ts";

const readClaims = async (text) => (await claims.read?.(writeTempFile(text, "claims.yaml")))?.claims;

test("parses each kind of claim, and preserves names verbatim", async () => {
  const text = `claims:
  a: { share: CD3+ CD20-, of: Immune, lower_in: no, than: 01 }
  b: { avoid: [T\u00a0cell, Tumour], in: treated }
  c: { marker: Ki67, higher_in: Tumour }
  d: { marker: Ki67, of: Tumour, higher_in: treated }
  e: { patient: 007, density: T cell, below: 2.5e2 }
`;
  expect(await readClaims(text)).toMatchObject([
    { kind: "groups", line: 2, direction: -1, measure: { type: "CD3+ CD20-", of: "Immune" }, group: "no", than: "01" },
    { kind: "contact", direction: -1, types: ["T cell", "Tumour"], inGroup: "treated" },
    { kind: "marker", direction: 1, type: "Tumour" },
    { kind: "groups", measure: { kind: "marker", of: "Tumour" } },
    { kind: "cutoff", line: 6, patient: "007", cutoff: 250, direction: -1 },
  ]);
});

test("a file of comments has no claims", async () => {
  for (const text of ["", "# none yet\n", "claims:\n  # a: b\n"]) expect(await readClaims(text)).toEqual([]);
});

test.each([
  ["share: T\n    higer_in: a", ':4:5  Claim "it" has no key "higer_in". Did you mean "higher_in"?'],
  ["share: T\n    patient: p\n    above: 0.5", ':5:5  Claim "it" needs a percentage with its sign'],
  ["density: T\n    patient: p\n    above: 1,500", ':5:5  Claim "it" needs a plain number'],
  ["share: T\n    higher_in: a\n    lower_in: b", ':5:5  Claim "it" needs exactly one of'],
  ["contact: [T, B]\n    than: a", ':4:5  Claim "it" has "than", which means nothing'],
  ["contact: [T, B]\n    patient: p\n    above: 2", ':5:5  Claim "it" cannot combine "contact" with "above"'],
  ["distance: T\n    to: B\n    patient: p\n    below: 2 feet", ':6:5  Claim "it" needs a positive length'],
  ["survival: better\n    in: a", ':3:5  Claim "it" needs "survival: longer" or'],
  ["neighborhood: T\n    neighbourhood: B", ':3:5  Claim "it" has "neighborhood" in two spellings'],
  ["share: T\n    higher_in: a\ntypes:\n  T: CD4 T", ':6:3  "types" must map each name to a list'],
  ["share: T\n    higher_in: a\nneighbourhoods:\n  neighbours: 1", ':6:3  "neighborhoods" needs an integer'],
  ["contact: T", ':3:5  Claim "it" needs two types'],
  ["contact: [T, B]\n  it:\n    avoid: [T, B]", ":4:3  This is not valid YAML"],
])("reports the line of an error: %j", async (body, message) => {
  await expect(readClaims(`claims:\n  it:\n    ${body}\n`)).rejects.toThrow(`claims.yaml${message}`);
});
