import type { ApiMethods } from "../server/api.ts";

export type ApiParameters<Name extends keyof ApiMethods> = Parameters<ApiMethods[Name]["handle"]>[0];
export type ApiResult<Name extends keyof ApiMethods> = Awaited<ReturnType<ApiMethods[Name]["handle"]>>;
/** A typed array arrives as its bytes. */
type Received<Result> = Result extends ArrayBufferView ? ArrayBuffer : Result;

/** Calls a method of the server for the run `runId`. The promise rejects with a message for the user. */
export async function callApi<Name extends keyof ApiMethods>(
  runId: string | undefined,
  name: Name,
  parameters: ApiParameters<Name>,
): Promise<Received<ApiResult<Name>>> {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify({ ...parameters, runId }) }).catch(
    () => {
      throw new Error("The server is not responding. Check that segflow view, and any SSH tunnel, are still running.");
    },
  );
  if (!response.ok) throw new Error(await response.text());
  const isJson = response.headers.get("Content-Type") === "application/json";
  return isJson
    ? ((await response.json()) ?? undefined)
    : ((await response.arrayBuffer()) as Received<ApiResult<Name>>);
}
