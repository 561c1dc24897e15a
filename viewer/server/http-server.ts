import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type OutgoingHttpHeaders, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { InputError } from "../../engine/common/errors.ts";

const LOOPBACK_ADDRESS = "127.0.0.1";
/** Matches the Host header of a loopback address. Any port is valid, because an SSH tunnel may forward another. */
const LOOPBACK_HOST_PATTERN = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;
const MAX_REQUEST_BYTES = 64 << 20;

const PAGE_FILE_TYPES = new Map([
  ["index.html", "text/html; charset=utf-8"],
  ["page.js", "text/javascript; charset=utf-8"],
  ["page.css", "text/css; charset=utf-8"],
  ["licenses.txt", "text/plain; charset=utf-8"],
]);

const SECURITY_HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Cache-Control": "no-store",
};

/** Handles the API method `name`. It returns a typed array, which is sent as bytes, or a JSON value. */
export type ApiDispatcher = (name: string, parameters: unknown) => Promise<unknown>;

interface HttpResponse {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly body: string | Uint8Array;
}

const createTextResponse = (status: number, body: string): HttpResponse => ({
  status,
  headers: { "Content-Type": "text/plain; charset=utf-8" },
  body,
});

function createApiResponse(result: unknown): HttpResponse {
  if (!ArrayBuffer.isView(result))
    return { status: 200, headers: { "Content-Type": "application/json" }, body: JSON.stringify(result ?? null) };
  const bytes = new Uint8Array(result.buffer, result.byteOffset, result.byteLength);
  const headers = { "Content-Type": "application/octet-stream" };
  // Label rasters shrink about twentyfold, whereas pixels and measurements are not worth compressing.
  return result instanceof Uint32Array
    ? { status: 200, headers: { ...headers, "Content-Encoding": "gzip" }, body: gzipSync(bytes, { level: 1 }) }
    : { status: 200, headers, body: bytes };
}

/** Returns why the request must be refused, or undefined if it has a loopback Host, that Origin or none, and `token`. */
function findRefusalReason(
  { headers: { host = "", origin }, url = "" }: IncomingMessage,
  token: string,
): string | undefined {
  if (!LOOPBACK_HOST_PATTERN.test(host))
    return "The Host header must be 127.0.0.1 or localhost. From another machine, use an SSH tunnel.";
  if (origin !== undefined && origin !== `http://${host}`) return "The Origin header is not that of the viewer's page.";
  const [expected, actual] = [Buffer.from(token), Buffer.from(url.split(/[/?]/)[1] ?? "")];
  if (actual.length === expected.length && timingSafeEqual(actual, expected)) return undefined;
  return "The address lacks the token of this session. Use the whole address that segflow view printed.";
}

async function handleApiRequest(
  request: IncomingMessage,
  name: string,
  dispatch: ApiDispatcher,
): Promise<HttpResponse> {
  if (!(Number(request.headers["content-length"]) <= MAX_REQUEST_BYTES))
    return createTextResponse(413, `A request needs a Content-Length of at most ${MAX_REQUEST_BYTES} bytes.`);
  const parameters = await json(request).catch(() => {
    throw new InputError("The request body is not valid JSON.");
  });
  return createApiResponse(await dispatch(name, parameters));
}

/**
 * Starts the server on the loopback interface. Every path starts with a random token. It is not kept in a cookie,
 * because browsers send a cookie of localhost to every port, including those of other users.
 */
export async function startHttpServer(
  port: number,
  pageUrl: URL,
  dispatch: ApiDispatcher,
): Promise<{ server: Server; url: string }> {
  const token = randomBytes(24).toString("hex");
  const handleRequest = async (request: IncomingMessage): Promise<HttpResponse> => {
    const refusalReason = findRefusalReason(request, token);
    if (refusalReason) return createTextResponse(403, refusalReason);
    const path = (request.url as string).split("?")[0].slice(token.length + 1);
    if (path === "") return { status: 302, headers: { Location: `/${token}/` }, body: "" };
    if (request.method === "POST" && path.startsWith("/api/"))
      return handleApiRequest(request, path.slice("/api/".length), dispatch);
    const fileName = path.slice(1) || "index.html";
    const contentType = PAGE_FILE_TYPES.get(fileName);
    if (request.method !== "GET" || !contentType) return createTextResponse(404, "Not found.");
    return { status: 200, headers: { "Content-Type": contentType }, body: await readFile(new URL(fileName, pageUrl)) };
  };
  const server = createServer(async (request, response) => {
    const { status, headers, body } = await handleRequest(request).catch((error) => {
      const isExpected = error instanceof InputError || "syscall" in error;
      if (!isExpected) console.error(error);
      return createTextResponse(isExpected ? 400 : 500, error.message);
    });
    response.writeHead(status, { ...SECURITY_HEADERS, ...headers }).end(body);
  });
  await once(server.listen(port, LOOPBACK_ADDRESS), "listening").catch((error) => {
    throw new InputError(
      `Port ${port} is unavailable (${error.code}). Choose another with --port, or omit that option.`,
    );
  });
  return { server, url: `http://${LOOPBACK_ADDRESS}:${(server.address() as AddressInfo).port}/${token}/` };
}
