import { describe, expect, it } from "vitest";
import { readDelimitedTable } from "../../../../modules/io/tables/read-delimited.ts";
import { listColumnRoles, toColumnArrays, writeTempFile } from "../../../support/tables.ts";

const parseTable = (text: string) => readDelimitedTable(writeTempFile(text));

describe("roles", () => {
  it.each([
    [
      "MCMICRO",
      "CellID,DNA_1,X_centroid,Y_centroid,Area,Solidity\n1,2,3,4,5,6",
      "cell:key DNA_1:marker centroid_x:geometry centroid_y:geometry area:geometry Solidity:geometry",
    ],
    [
      "steinbock",
      "Object,centroid-0,centroid-1,axis_major_length\n1,2,3,4",
      "cell:key centroid_y:geometry centroid_x:geometry axis_major_length:geometry",
    ],
    ["scimap", "CD3,CellID,imageid,phenotype\n1,2,3,T", "sample:key cell:key CD3:marker phenotype:value"],
    [
      "regionprops",
      ",label,area,bbox-0,intensity_mean-0\n0,4,9,1,2\n1,7,9,1,2",
      "cell:key index:value area:geometry bbox-0:geometry intensity_mean-0:marker",
    ],
    [
      "MCMICRO with results added",
      "CellID,CD3,X_centroid,Y_centroid,stability,leiden_log1p_50\n1,2,3,4,5,6",
      "cell:key CD3:marker centroid_x:geometry centroid_y:geometry stability:value leiden_log1p_50:value",
    ],
    [
      "ark",
      "cell_size,CD3,label,convex_hull_resid,CD3_nuclear,fov,mask_type\n1,2,3,4,5,fov0,whole_cell",
      "sample:key cell:key area:geometry CD3:marker convex_hull_resid:geometry CD3_nuclear:value mask_type:value",
    ],
    [
      "MIRIAM",
      "ID,Pos,Cell_Centroid_X,Nuc_Area,Median_Cell_CD3,Median_Mem_CD3\n1,0,2,3,4,5\n1,1,2,3,4,5",
      "sample:key cell:key centroid_x:geometry Nuc_Area:geometry CD3:marker Median_Mem_CD3:value",
    ],
    ["our labels", "cell,label\n1,4\n2,7", "cell:key label:value"],
    ["clustered cells", "CD3,label\n1,4\n2,4", "cell:key CD3:marker label:value"],
    ["our results", "f1,replicate,k,ari\n70,1,10,0.5", "f1:value replicate:value k:value ari:value"],
    ["numbered features", "f1,f2\n1,2", "cell:key f1:marker f2:marker"],
    ["positions", "ID,x,y,CD3\n1,2,3,4", "cell:key x:geometry y:geometry CD3:marker"],
    ["positions without markers", "cell,x,y\n1,2,3", "cell:key x:geometry y:geometry"],
    ["empty columns", "cell,,notes,CD3\n1,,,2", "cell:key notes:value CD3:marker"],
  ])("recognizes the columns of %s", (_, text, roles) => {
    expect(listColumnRoles(parseTable(text)).join(" ")).toBe(roles);
  });

  it("uses labels as ids if they are unique within each sample", () => {
    expect(toColumnArrays(parseTable("fov,label,CD3\na,5,1\nb,5,2"))).toEqual({
      sample: ["a", "b"],
      cell: [5, 5],
      CD3: [1, 2],
    });
  });

  it("numbers cells from 1 if they have no id", () => {
    expect(toColumnArrays(parseTable("CD3,CD4\n5,6\n7,8")).cell).toEqual([1, 2]);
  });
});

describe("values", () => {
  it("keeps samples and zero-padded codes as text, but not ids", () => {
    expect(toColumnArrays(parseTable("sample,cell,patient,tube\n1e3,007,1,011\n1.0,010,02,120"))).toEqual({
      sample: ["1e3", "1.0"],
      cell: [7, 10],
      patient: ["1", "02"],
      tube: ["011", "120"],
    });
  });

  it("reads decimal commas, and the common tokens for missing and infinite values", () => {
    expect(toColumnArrays(parseTable("cell;CD3\n1;NA\n2;1,5\n3;\n4;-inf")).CD3).toEqual([NaN, 1.5, NaN, -Infinity]);
  });

  it("keeps text whose first rows look like numbers", () => {
    const table = parseTable("cell,label,note\n1,1.0,NA\n2,T,dim\n3,2,torn");
    expect(toColumnArrays(table)).toMatchObject({ label: ["1.0", "T", "2"], note: ["NA", "dim", "torn"] });
  });

  it.each([
    ["cell,CD3\n1,0.5\n\n2,high\n3,1", /cells\.csv:4 .*"CD3".*"high"/],
    ["cell,CD3\n1,#DIV/0!\n2,1", /cells\.csv:2 .*"CD3".*"#DIV\/0!"/],
    ["cell,CD3\n1,<LOD\n2,<LOD\n3,<LOD\n4,1\n5,2", /cells\.csv:2 .*"<LOD"/],
    ['cell,CD3\n1,"1,5"\n2,"2,5"', /cells\.csv:2 .*"1,5"/],
    ["cell,CD3\n1,2\n2,3\nTotal,5", /cells\.csv:4 .*"Total"/],
    ["cell,CD3\n1,2\n,3", /cells\.csv:3 .*"cell" is blank/],
    ["cell,CD3\n1.5,2", /cells\.csv:2 .*not a whole number/],
    ["sample,CD3\na,2\n,3", /cells\.csv:3 .*"sample" is blank/],
    ["label,CD3,mask_type\n1,2,whole_cell\n1,3,nuclear", /cells\.csv:3 .*rows of one mask/],
    ["sample,CD3\na,1\na,2\nTotal,3", /cells\.csv:4 .*"Total"/],
    ["cell,,CD3\n1,2,3", /column 2 has values but no name/],
    ["cell;CD3\n1;0,5\n2;1.200", /cells\.csv:3 .*"1\.200".*"0,5" on line 2/],
    ["cell\tCD3\n1\t950\n2\t1,200", /cells\.csv:3 .*"1,200".*thousands/],
  ])("rejects %j", (text, message) => {
    expect(() => parseTable(text)).toThrow(message);
  });

  it("accepts three decimals once another number shows the mark to be decimal", () => {
    expect(toColumnArrays(parseTable("cell;CD3\n1;1.200\n2;0.125")).CD3).toEqual([1.2, 0.125]);
  });
});

it("rejects a row of totals in a table that has coordinates but no markers", () => {
  const path = writeTempFile("sample,cell,x,y,type\na,1,1.5,2,T\na,2,3,4.5,B\nTotal,3,4.5,6.5,\n");
  expect(() => readDelimitedTable(path)).toThrow(/cells\.csv:4 .*named "Total"/);
});
