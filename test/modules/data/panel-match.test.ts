import { describe, expect, it } from "vitest";
import type { Image } from "../../../modules/data/image.ts";
import { matchPanel } from "../../../modules/data/panel-match.ts";
import { readPanel } from "../../../modules/io/read-panel.ts";
import { saveTempFile } from "../io/tiff/build-tiff.ts";

const formatMatches = (channels: string, text: string, namedBy?: Image["namedBy"]) =>
  matchPanel(
    { channels: channels.split(channels.includes("|") ? "|" : " "), namedBy },
    readPanel(saveTempFile(text, "panel.csv")),
  )
    .map(({ name, index }) => `${name}=${index}`)
    .join(" ");

describe("matching a panel to an image", () => {
  it("matches by channel, then name, then both joined, in the panel's order", () => {
    expect(formatMatches("m3_C cd4 m1", "channel,name\nm1,A\nm2,CD4\nm3,C\n")).toBe("A=2 CD4=1 C=0");
  });

  it("allows an ignored channel to be absent", () => {
    expect(formatMatches("a", "channel,role\nb,ignore\na,marker\n")).toBe("a=0");
  });

  it("matches by position when the image has no names, with or without the channels that keep drops", () => {
    const steinbock = "channel,name,keep\nm1,A,1\nm2,B,0\nm3,C,1.0\n";
    expect(formatMatches("c1 c2", steinbock)).toBe("A=0 C=1");
    expect(formatMatches("c1 c2 c3", steinbock)).toBe("A=0 C=2");
    expect(() => formatMatches("c1 c2 c3 c4", steinbock)).toThrow(
      /image has 4 channels, and the panel lists 3 \(2 with keep 1\)/,
    );
    expect(formatMatches("x y", "channel,name\n2,B\n1,A\n")).toBe("A=0 B=1");
  });

  it.each(["Channel 0|Channel 1", "Channel:0:0|Channel:0:1", "c:1/2 - a.czi|c:2/2 - a.czi", "0 1", "scan_1 scan_2"])(
    "treats %s as no names",
    (channels) => {
      expect(formatMatches(channels, "name\nCD8\nCD20\n")).toBe("CD8=0 CD20=1");
      expect(formatMatches(channels, "marker_name\nCD8\nCD20\n")).toBe("CD8=0 CD20=1");
    },
  );

  it("matches placeholder names that the panel lists by name", () => {
    expect(formatMatches("channel_1 channel_2", "channel,name\nchannel_2,B\nchannel_1,A\n")).toBe("B=1 A=0");
  });

  it.each([
    "CD20 (Opal 600)|CD8 (Opal 640)",
    "Opal 600 [CD20]|Opal 640 [CD8]",
    "CD20-AF488|Cy5_CD8",
    "CD20_Dy161|162Dy-CD8",
    "CD 20|cd-8",
  ])("matches the decorated names %s", (channels) => {
    expect(formatMatches(channels, "name\nCD8\nCD20\n")).toBe("CD8=1 CD20=0");
  });

  it.each([
    ["Opal 520|Opal 570", "CD8\nCD20"],
    ["CD8 (Cy3)|CD8 (Cy5)", "CD8\nCD20"],
    ["CD45 RO|CD4", "CD45\nCD4"],
    ["CD3_1 CD3_2 CD4", "CD31\nCD32\nCD4"],
    ["CD8 (Cy3)|CD4 (Cy5)", "CD20 (Cy3)\nCD4"],
  ])("shows both lists instead of guessing for %s", (channels, names) => {
    expect(() => formatMatches(channels, `name\n${names}\n`)).toThrow(/image's channels are ".*The panel's are "CD/);
  });

  it.each(["marker_name\nDAPI\nCD3\nCD20\n", "channel,name\n3,CD20\n1,DAPI\n2,CD3\n"])(
    "follows the order of %j, unless the image's names contradict it",
    (text) => {
      expect(formatMatches("DAPI|Opal 520|Opal 570", text)).toBe("DAPI=0 CD3=1 CD20=2");
      expect(() => formatMatches("DAPI|CD20 (Cy3)|CD3 (Cy5)", text)).toThrow(
        /lists "CD3" as channel 2, but.*channel 3/,
      );
      expect(formatMatches("CD20 CD3 DAPI", text, "files")).toBe("DAPI=2 CD3=1 CD20=0");
    },
  );

  it("follows MCMICRO's order over repeated stains, with or without the removed channels", () => {
    const text = "marker_name,remove\nDAPI_0,\nblank,TRUE\nDAPI_1,\nCD3,\n";
    expect(formatMatches("DAPI_1 Cy5_1 DAPI_2 Cy5_2", text)).toBe("DAPI_0=0 DAPI_1=2 CD3=3");
    expect(formatMatches("c1 c2 c3", text)).toBe("DAPI_0=0 DAPI_1=1 CD3=2");
  });

  it("rejects a panel that ignores every channel", () => {
    expect(() => formatMatches("a", "channel,role\na,ignore\n")).toThrow(/panel has no markers/);
  });

  it("never matches by position for a directory, or when some names match", () => {
    expect(() => formatMatches("CD3_Er CD4_Gd", "channel\nCD4_G\nCD3\n", "files")).toThrow(/Did you mean "CD4_Gd"/);
    expect(() => formatMatches("CD3 CD45", "channel\nCD3\nCD54\n")).toThrow(/lists "CD54".*Did you mean "CD45"/);
  });

  it("rejects a channel with no row, or with two", () => {
    expect(() => formatMatches("a b", "channel\na\n")).toThrow(
      /no row for "b". The image has 2 channels, and the panel lists 1/,
    );
    expect(() => formatMatches("a b", "channel,name\na,x\ny,a\n")).toThrow(/both match channel "a"/);
  });
});
