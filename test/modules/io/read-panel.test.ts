import { describe, expect, it } from "vitest";
import { readPanel } from "../../../modules/io/read-panel.ts";
import { panel } from "../../../modules/ports/panel.type.ts";
import { saveTempFile } from "./tiff/build-tiff.ts";

const readPanelText = (text: string) => readPanel(saveTempFile(text, "panel.csv"));

describe("reading a panel", () => {
  it("applies default roles and names, for any letter case and delimiter", () => {
    expect(readPanelText("\ufeffChannel;Name;Role\r\nIr191;DNA;Nuclear\r\n001;;\r\n").rows).toEqual([
      { channel: "Ir191", name: "DNA", role: "nuclear" },
      { channel: "001", name: "001", role: "marker" },
    ]);
  });

  it("reads MCMICRO's markers in the order of their numbers, and adds suffixes to duplicates", () => {
    const { rows } = readPanelText("Channel Number,Marker Name\n3,DAPI\n1,DAPI\n2,CD3\n");
    expect(rows.map(({ channel, name }) => `${channel} ${name}`)).toEqual(["1 DAPI_1", "2 CD3", "3 DAPI_2"]);
  });

  it.each([
    ["channel,role\na,nucleus\n", /panel\.csv:2 .*Did you mean "nuclear"/],
    ["channel,keep\na,1\nb,\n", /panel\.csv:3 {2}keep is ""/],
    ["channel,name,role\n,,marker\n", /neither a channel nor a name/],
    ["metal,target\na,b\n", /Its columns are: metal, target/],
    ["channel,name\n", /lists no channels/],
  ])("rejects %j", (text, message) => {
    expect(() => readPanelText(text)).toThrow(message);
  });

  it("reads back what it writes", async () => {
    const original = readPanelText('channel,name,role,keep\na,"=x, y",membrane,1\nb,c,,0\n');
    const path = saveTempFile("");
    await panel.write?.[".csv"](original, path);
    expect(readPanel(path)).toEqual(original);
  });
});
