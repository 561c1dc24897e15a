import { COLUMN_ROLES, type Column, type ColumnRole, type Table } from "../../data/table.ts";

/** Key under which Parquet's key-value metadata and AnnData's `uns` store the table metadata. */
export const TABLE_METADATA_KEY = "segflow";

type ColumnDetails = Pick<Column, "unit" | "ambiguity">;

/** The column roles and transform that a file declares. They take precedence over roles inferred from column names. */
export interface TableMetadata {
  readonly roles: ReadonlyMap<string, ColumnRole>;
  readonly details?: ReadonlyMap<string, ColumnDetails>;
  readonly transform?: string;
}

export function serializeTableMetadata({ columns, transform }: Table): string {
  const details = columns.flatMap(({ name, unit, ambiguity }) =>
    unit || ambiguity ? [[name, { unit, ambiguity }]] : [],
  );
  return JSON.stringify({
    roles: columns.map(({ name, role }) => [name, role]),
    transform,
    details: details.length > 0 ? details : undefined,
  });
}

export function parseTableMetadata(text = "{}"): TableMetadata {
  const json: { roles?: [string, ColumnRole][]; details?: [string, ColumnDetails][]; transform?: unknown } =
    JSON.parse(text);
  const { roles = [], details, transform } = json;
  return {
    roles: new Map(roles.filter(([, role]) => COLUMN_ROLES.includes(role))),
    details: new Map(details),
    transform: typeof transform === "string" ? transform : undefined,
  };
}

/** Returns `columns` with the roles and details that the file declares. The only role of a text column is `key`. */
export function applyTableMetadata(columns: readonly Column[], { roles, details }: TableMetadata): Column[] {
  return columns.map((column) => {
    const role = roles.get(column.name);
    if (!role || ("codes" in column && role !== "key")) return column;
    const { unit, ambiguity } = details?.get(column.name) ?? {};
    return { ...column, role, ...(unit && { unit }), ...(ambiguity && { ambiguity }) };
  });
}
