import { XMLParser } from "fast-xml-parser";
import { InputError } from "../../engine/module/index.ts";

/**
 * A parsed XML element. Attributes are under `@name`, text is under `#text`, and children are in one array per tag
 * name.
 */
export type XmlElement = { readonly [attribute: `@${string}`]: string | undefined; readonly "#text"?: string };

export function getChildElements(element: XmlElement | undefined, name: string): XmlElement[] {
  return (element as Record<string, XmlElement[]> | undefined)?.[name] ?? [];
}

/**
 * Parses `xml` and returns its root element `rootName`. Children named `skippedName`, which can be megabytes long, are
 * not parsed.
 */
export function parseXml(path: string, xml: string, rootName: string, skippedName: string): XmlElement | undefined {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: "@",
    removeNSPrefix: true,
    parseTagValue: false,
    alwaysCreateTextNode: true,
    // `htmlEntities` also enables numeric character references, such as &#181;.
    htmlEntities: true,
    stopNodes: [`${rootName}.${skippedName}`],
    isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  });
  try {
    return getChildElements(parser.parse(xml), rootName)[0];
  } catch (error) {
    throw new InputError(
      `${path} is damaged: its XML description is invalid (${(error as Error).message}). Copy or export it again.`,
    );
  }
}
